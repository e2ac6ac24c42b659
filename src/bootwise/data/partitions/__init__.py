"""Data larger than memory, read one partition at a time."""
