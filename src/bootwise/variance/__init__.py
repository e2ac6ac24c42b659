"""Variances that need no resampling."""
