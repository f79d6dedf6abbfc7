"""An encoder's own tokeniser, in ops that stock TensorFlow Serving has."""
