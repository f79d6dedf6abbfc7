"""Users' files as labelled rows: readers, checks and splits."""
