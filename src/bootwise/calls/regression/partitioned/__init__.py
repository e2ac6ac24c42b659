"""Regression on partitioned data: a pass for the levels, some to fit, one for the errors."""
