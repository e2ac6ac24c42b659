"""`pca` and its result."""
