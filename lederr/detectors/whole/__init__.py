"""Finding errors in the labels of whole images."""
