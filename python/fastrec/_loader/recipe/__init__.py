"""A loader's transforms, ours and torchvision's, arranged as the engine runs them.

The engine works on uint8 levels, converts once as it writes the batch, and then erases and mixes.
"""

from .arranging import Recipe
from .fitting import checked_transforms, recipe_for

__all__ = ["Recipe", "checked_transforms", "recipe_for"]
