"""Records as samples and batches."""

from .dataset import Dataset

__all__ = ["Dataset"]
