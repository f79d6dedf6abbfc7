"""Parts that any family may train with."""
