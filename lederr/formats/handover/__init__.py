"""Images with their labels and findings, as a labelling tool takes them in and gives them back."""
