"""Kinds of label: how each is parsed, learned, decided and scored."""
