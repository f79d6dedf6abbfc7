"""The local page of `reviewflow ui`."""
