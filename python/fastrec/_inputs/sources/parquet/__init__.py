"""Parquet files. A row group can only be read in order, so its images go to the spool."""

from .listing import PARQUET, list_parquet

__all__ = ["PARQUET", "list_parquet"]
