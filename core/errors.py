"""Errors meant for the user. Each message says where, what, and what to do next."""

_EXCERPT_HEADING = "\nFrom the data:"
# Put before a library's own message, which may quote anything.
CAUSE_HEADING = "\nIt said:"


def without_texts(message: str) -> str:
    """An error's message, less what it quotes from the user's rows."""
    return message.partition(_EXCERPT_HEADING)[0].partition(CAUSE_HEADING)[0]


class ReviewflowError(Exception):
    """A failure that the message explains without a traceback."""

    exit_status = 1

    @property
    def without_texts(self) -> str:
        """The message in a form that may be stored or sent elsewhere."""
        return without_texts(str(self))


class UnavailableError(ReviewflowError):
    """Something remote did not answer. The same command may work later."""


class InputError(ReviewflowError):
    """Bad input or usage."""

    exit_status = 2


class DataError(InputError):
    """The data cannot be read, or cannot train a model."""

    def __init__(self, message: str = "", *excerpts: str) -> None:
        """Whatever is quoted from the user's cells goes in `excerpts`, a line each."""
        quoted = "".join(f"\n  {excerpt}" for excerpt in excerpts)
        super().__init__(message + _EXCERPT_HEADING + quoted if excerpts else message)


class SettingsError(InputError):
    """A setting is unknown or has an impossible value."""


class WorkspaceBusyError(ReviewflowError):
    """Another process is changing the workspace."""

    exit_status = 4


class TaggedDataError(DataError):
    """The texts have tags, where one class each was wanted."""

    separator: str | None = None
    """What joins them in a cell, if anything does."""
