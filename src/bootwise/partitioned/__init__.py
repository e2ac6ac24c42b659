"""Data larger than memory: reads partitions one by one, and hands on only their sums."""
