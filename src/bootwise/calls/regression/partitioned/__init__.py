"""Least squares on partitioned data: a pass for the levels, one to fit, one for the errors."""
