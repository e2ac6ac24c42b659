"""The working model of a regression: what the default variance is told of its errors."""
