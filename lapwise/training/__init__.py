"""From a recipe to a brain."""
