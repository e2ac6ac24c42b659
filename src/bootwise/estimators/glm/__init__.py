"""Generalised linear models: their families, likelihoods, fits and profiles."""
