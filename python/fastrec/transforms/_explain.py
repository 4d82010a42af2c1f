"""Telling which steps of a recipe run natively."""

from typing import Any


class _Lines(list[str]):
    def __str__(self) -> str:
        return "\n".join(self)


def explain(recipe: Any) -> list[str]:
    """A line for each step of `recipe`: that it is native, or that it runs in Python and why.

    It assumes RGB images with no masks or boxes, and that each Python step gives back the type
    that it gets. Printing the result puts each step on a line of its own.

    Example:
        ```python
        print(explain([RandomResizedCrop(224), PIL.ImageOps.autocontrast]))
        ```
    """
    from .._recipe import Images, Recipe

    return _Lines(Recipe(recipe, Images(classes=2)).lines())
