"""A table with one label or several for each image, as CSV or JSON."""
