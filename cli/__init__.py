"""Parses arguments, calls the public functions and prints. The only layer that exits."""
