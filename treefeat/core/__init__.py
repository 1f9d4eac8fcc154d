"""What every step is built from: settings, roles, the questions that it may ask of its data, and names."""
