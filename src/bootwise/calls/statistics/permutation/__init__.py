"""Permutation tests: the call, its data as one sample, and its result."""
