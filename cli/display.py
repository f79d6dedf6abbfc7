"""Progress on standard error: a live line on a terminal, plain lines elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from reviewflow import progress
from reviewflow.quiet import terminal_stream
from reviewflow.terminal import printable

_PLAIN_INTERVAL_SECONDS = 5.0
_WIDTH = len("ExampleValidator")
# These only register the live model in ML Metadata.
_UNSHOWN = ("LiveModel", "LiveRecord", "BaseModel")


class _Display:
    def __init__(self, console: Console, live: Live) -> None:
        self._console, self._live = console, live
        self._spinner = Spinner("dots")
        self._started: dict[str, float] = {}
        self._last_line = self._last_finish = time.monotonic()

    def __call__(self, event: progress.Progress) -> None:
        if event.stage in _UNSHOWN:
            return
        now, detail = time.monotonic(), printable(event.detail)
        started = self._started.setdefault(
            event.stage, self._last_finish if event.finished else now
        )
        if event.finished:
            self._live.update("")
            self._print(f"{event.stage:{_WIDTH}} {now - started:5.1f} s  {detail}")
            del self._started[event.stage]
            self._last_finish = now
        elif self._console.is_terminal:
            line = Table.grid(padding=(0, 1))
            bar = "" if event.fraction is None else ProgressBar(1, event.fraction, width=24)
            line.add_row(self._spinner, Text(event.stage), bar, Text(detail, no_wrap=True))
            self._live.update(line)
        elif detail and now - self._last_line > _PLAIN_INTERVAL_SECONDS:
            done = "" if event.fraction is None else f"{event.fraction:.0%}"
            self._print(f"{event.stage:{_WIDTH}} {done:>7}  {detail}")

    def _print(self, line: str) -> None:
        self._last_line = time.monotonic()
        self._console.print(Text(line.rstrip()), soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    with terminal_stream() as stream:
        console = Console(file=stream)
        live = Live(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
        with progress.listening(_Display(console, live)):
            if console.is_terminal:
                live.start()
            try:
                yield
            finally:
                live.stop()
