"""The one `preprocessing_fn`: cleaning, tokens, vocabulary and n-gram counts."""
