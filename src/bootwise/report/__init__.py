"""What a command found, as a table, a file or a page."""
