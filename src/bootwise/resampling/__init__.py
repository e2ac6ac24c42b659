"""Methods that evaluate an estimator again: at other weights, or with new errors."""
