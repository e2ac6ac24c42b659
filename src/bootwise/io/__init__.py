"""Data files in, and tables and reports out."""
