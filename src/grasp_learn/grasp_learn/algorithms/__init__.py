"""One folder for each `method` of a recipe, with its trainer and its settings."""
