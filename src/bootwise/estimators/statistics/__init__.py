"""Built-in statistics, and the user's own functions."""
