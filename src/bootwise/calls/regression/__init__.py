"""`regress`: its methods by name, their notes, and its result."""
