"""Keeps TensorFlow's, Beam's and TFX's chatter off the terminal."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path

_STDERR = 2


@contextmanager
def chatter_to(log: Path | None) -> Iterator[None]:
    """Send logging, warnings and native code's standard error to `log`, or nowhere.

    `sys.stderr` still reaches the terminal, so progress and errors can be shown meanwhile.
    """
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = stack.enter_context(
            (log or Path(os.devnull)).open("a", buffering=1, encoding="utf-8", errors="replace")
        )
        sys.stderr.flush()
        terminal = os.dup(_STDERR)
        stack.callback(os.close, terminal)
        if sys.stderr is sys.__stderr__:
            stream = os.fdopen(
                terminal, "w", 1, sys.stderr.encoding, "backslashreplace", closefd=False
            )
            stack.enter_context(redirect_stderr(stack.enter_context(stream)))
        os.dup2(file.fileno(), _STDERR)
        stack.callback(os.dup2, terminal, _STDERR)

        # With a handler on the root logger, absl and TensorFlow add none of their own.
        handler = logging.StreamHandler(file)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        logging.root.addHandler(handler)
        stack.callback(logging.root.removeHandler, handler)

        stack.enter_context(warnings.catch_warnings())
        logging.captureWarnings(True)
        stack.callback(logging.captureWarnings, False)
        yield
