"""What the steps that read other rows have in common."""
