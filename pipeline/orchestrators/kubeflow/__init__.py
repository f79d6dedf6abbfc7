"""A run as a Kubeflow pipeline, whose pods call `begin` and `step` on one mounted volume."""
