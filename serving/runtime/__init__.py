"""Runs a model's graph: a SavedModel in a C++ session, or a TensorFlow Lite file."""

import os

CPUS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
