"""A module per command. Each defines `command`, and imports its work only when called."""
