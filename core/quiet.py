"""Keeps TensorFlow's, Beam's and TFX's chatter off the terminal."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

_STDERR = 2


@contextmanager
def terminal_stream() -> Iterator[TextIO]:
    """Standard error as it is now, which stays put when `chatter_to` moves the descriptor."""
    sys.stderr.flush()
    encoding = sys.stderr.encoding
    if sys.stderr is not sys.__stderr__:
        yield sys.stderr
        return
    with os.fdopen(os.dup(_STDERR), "w", 1, encoding, "backslashreplace") as stream:
        yield stream


@contextmanager
def chatter_to(log: Path | None) -> Iterator[None]:
    """Send logging, warnings and native code's standard error to `log`, or nowhere.

    To show progress meanwhile, take a `terminal_stream` beforehand.
    """
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = stack.enter_context(
            (log or Path(os.devnull)).open("a", buffering=1, encoding="utf-8", errors="replace")
        )
        sys.stderr.flush()
        original = os.dup(_STDERR)
        stack.callback(os.close, original)
        os.dup2(file.fileno(), _STDERR)
        stack.callback(os.dup2, original, _STDERR)

        # With a handler on the root logger, absl and TensorFlow add none of their own.
        handler = logging.StreamHandler(file)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        logging.root.addHandler(handler)
        stack.callback(logging.root.removeHandler, handler)

        stack.enter_context(warnings.catch_warnings())
        logging.captureWarnings(True)
        stack.callback(logging.captureWarnings, False)
        yield
