"""The default model: an LSTM that reads n-gram evidence, blended with a linear model."""
