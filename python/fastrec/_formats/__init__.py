"""The ways in which datasets are laid out, one to a file. `table` lists them."""
