"""From what users pass to clean arrays: frames, labels, weights and missing rows."""
