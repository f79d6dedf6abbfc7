"""The one schema of settings, its presets, and how files and overrides add up to it."""
