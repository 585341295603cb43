"""A full-resolution head on a label map's reference, trained on the labels. Importing this package loads no torch."""
