"""Label Studio's JSON export: a list of tasks, each with its image and its annotations."""
