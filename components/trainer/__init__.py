"""The Trainer: networks, fitting and export."""
