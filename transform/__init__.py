"""The one `preprocessing_fn`, and what families build their features from."""
