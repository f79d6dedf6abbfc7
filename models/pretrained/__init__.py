"""A pretrained encoder as a member of the default model."""
