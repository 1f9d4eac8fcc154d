"""Tables and plots about a frame and its chain."""
