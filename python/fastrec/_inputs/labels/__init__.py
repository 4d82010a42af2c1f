"""Labels and extra features, from folders, values and label files."""
