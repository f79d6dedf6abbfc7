"""A request checked against a loaded model: what to feed it, and how to answer."""
