"""Regression: input, design, solvers, methods of inference and their result."""
