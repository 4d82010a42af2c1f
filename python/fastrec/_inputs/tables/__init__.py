"""Tables of any kind: which column holds what, and how its values are read."""
