"""Rows on their way to a model: staged spans, splits, and the Examples artifact."""
