"""Runs a model's graph: a SavedModel in a C++ session, or a TensorFlow Lite file."""
