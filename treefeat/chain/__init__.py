"""What each frame of a chain came from."""
