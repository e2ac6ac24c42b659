"""From what users pass to clean rows: frames, files and partitions, the gate, and formulas."""
