"""Reading any library's transforms, and running natively all that can be."""

from .reading import Images
from .recipe import Recipe
from .stages import MASK_DTYPES

__all__ = ["MASK_DTYPES", "Images", "Recipe"]
