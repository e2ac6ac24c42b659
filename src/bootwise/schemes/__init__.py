"""Laws of the observation weights."""
