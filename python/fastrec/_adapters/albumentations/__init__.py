"""Albumentations' transforms as ours, and the way to call its others."""

from .calling import is_albumentations, mover_for
from .settings import translate

__all__ = ["is_albumentations", "mover_for", "translate"]
