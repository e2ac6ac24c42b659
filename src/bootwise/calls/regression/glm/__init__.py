"""`regress` with a family: its checks, methods, notes and result."""
