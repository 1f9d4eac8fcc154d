"""`periodic`."""
