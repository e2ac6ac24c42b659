"""Linear regression: the design, the fitted model and its solvers."""
