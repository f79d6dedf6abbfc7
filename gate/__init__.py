"""The checks on a scored model, and the verdict. No TFX."""
