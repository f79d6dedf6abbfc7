"""Settings, the TFX graph, and the functions that run and operate it."""
