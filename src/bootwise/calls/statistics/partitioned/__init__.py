"""Functions of sums on partitioned data: a pass for the groups, and one for the sums."""
