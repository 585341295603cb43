"""What the labelling tools' own formats share. Each turns its records into marks, and changed marks into records."""
