"""Errors meant for the user. Each message says where, what, and what to do next."""


class ReviewflowError(Exception):
    """A failure that the message explains without a traceback."""

    exit_status = 1


class InputError(ReviewflowError):
    """Bad input or usage."""

    exit_status = 2


class DataError(InputError):
    """The data cannot be read, or cannot train a model."""


class SettingsError(InputError):
    """A setting is unknown or has an impossible value."""


class WorkspaceBusyError(ReviewflowError):
    """Another process is changing the workspace."""

    exit_status = 4
