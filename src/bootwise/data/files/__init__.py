"""Reading the files that people have: text, workbooks and Parquet."""
