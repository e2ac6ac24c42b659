"""From replicates or standard errors to intervals, p-values and the one `Result`."""
