"""Parquet files. pyarrow reads a row group only in order, so each is read once as it is listed."""

from .listing import PARQUET, list_parquet

__all__ = ["PARQUET", "list_parquet"]
