"""Parquet files. pyarrow reads a row group only in order, so the images are copied to the spool."""
