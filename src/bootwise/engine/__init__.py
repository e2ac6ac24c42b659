"""Seeds, blocks, workers and progress: the only parallel code in the package."""
