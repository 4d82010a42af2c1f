"""Parquet files. pyarrow reads a row group only in order, so the images are copied to the spool."""

from .listing import PARQUET, list_parquet

__all__ = ["PARQUET", "list_parquet"]
