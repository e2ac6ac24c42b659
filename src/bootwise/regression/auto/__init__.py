"""The default: a linearised fit, a variance that is unbiased at any p/n, and the bias."""
