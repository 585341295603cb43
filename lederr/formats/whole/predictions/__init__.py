"""A score for each class of each image, from arrays, tables, a function or a detector."""
