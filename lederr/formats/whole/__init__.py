"""Labels and predictions of whole images: a folder for each class, a table, or arrays."""
