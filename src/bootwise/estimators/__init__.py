"""Estimates as functions T(w) of the weights of the units."""
