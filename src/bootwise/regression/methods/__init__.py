"""The named methods of inference. Each takes a `Model` and returns an `Inference`."""
