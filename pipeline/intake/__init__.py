"""From what the user named to staged spans that may be trained on."""
