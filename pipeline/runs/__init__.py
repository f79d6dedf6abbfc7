"""One run: its stages, its TFX graph and its result."""
