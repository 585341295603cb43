"""The references for labels of whole images, and their vote."""
