"""Principal components: eigenvalue solvers, and inference on the population spectrum."""
