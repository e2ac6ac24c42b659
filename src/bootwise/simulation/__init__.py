"""Simulations with known truth, which measure whether a method holds its level."""
