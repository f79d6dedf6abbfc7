"""A stand-in for TensorFlow Serving, and a client for either."""
