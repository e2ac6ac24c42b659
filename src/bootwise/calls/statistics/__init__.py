"""`bootstrap`, `compare`, `jackknife` and `delta`, and their result."""
