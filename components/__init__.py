"""The TFX components. Import each from its own module: most of them load TensorFlow."""
