"""The public calls. Each passes its data through the gate, binds an estimator and runs a method."""
