"""The search behind `suggest`: propose a change, and keep it if held-out rows agree."""
