"""Searches model and training settings on the validation rows."""
