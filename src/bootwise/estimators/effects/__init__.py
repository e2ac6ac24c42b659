"""Absorbed effects: the projection on the dummies of factors, without forming those."""
