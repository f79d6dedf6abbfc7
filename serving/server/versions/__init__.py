"""Which models and versions to serve, and loading them as they come and go."""
