"""Where the images of a conversion come from."""
