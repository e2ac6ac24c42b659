"""One file per solver. Each gives a `Fit`, which can refit itself on a block of replicates."""
