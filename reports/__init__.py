"""Self-contained HTML pages: one for each run, and an index of them all."""
