"""Families of models, and what they share: training, tuning and the export."""
