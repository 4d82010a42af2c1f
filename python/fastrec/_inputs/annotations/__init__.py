"""Masks and boxes, paired with their images."""
