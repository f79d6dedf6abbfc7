"""The Tuner: searches model and training settings on the validation rows."""
