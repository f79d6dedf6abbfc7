"""The features of the default model: tokens, their n-grams, and how often each class has them."""
