"""Runs the local page until it is told to stop."""

import asyncio
import os
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import closing

from aiohttp import web
from pydantic import BaseModel

from reviewflow.api.status import status
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.errors import InputError
from reviewflow.serving.texts import Columns
from reviewflow.web.guard import LOOPBACK
from reviewflow.web.routes import application
from reviewflow.web.site import Site
from reviewflow.web.tabs import Tabs
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


class Page(BaseModel):
    url: str
    """It holds the key, so whoever has it can read the workspace's texts and change its model."""


def ui(
    data: StrPath | Sequence[StrPath] = (),
    *,
    text: Columns = None,
    port: int = 0,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    on_ready: Callable[[Page], None] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Serve the page for labelling, monitoring and releases on loopback, by default on any port.

    `data` are files of unlabelled texts to label and monitor, in place of logged requests.
    Blocks until SIGTERM or SIGINT (on the main thread) or until `stop` is set. `on_ready` is
    called once the port is open; without it, the address is printed.
    """
    opened = Workspace.open(workspace)
    if model:
        status(workspace=workspace, model=model)  # raises if there is no such model
    sources = [data] if isinstance(data, str | os.PathLike) else list(data)
    paths = resolve_sources(sources, None) if sources else []
    site = Site(opened, opened.choose_model(model, to_change=True), paths, text)
    # In the path, because a browser sends a cookie to every port of a host.
    key = secrets.token_urlsafe(24)
    with _listener(port) as listener, closing(Tabs(site)) as tabs:
        page = Page(url=f"http://{LOOPBACK}:{listener.getsockname()[1]}/{key}/")
        announce = on_ready or (lambda ready: print(ready.url, flush=True))
        _serve(application(tabs, key), listener, lambda: announce(page), stop or threading.Event())


def _listener(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"There is no port {port}. Choose one from 1 to 65535.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Name another with --port, or leave it out."
        ) from None


def _serve(
    app: web.Application, listener: socket.socket, ready: Callable[[], None], stop: threading.Event
) -> None:
    """The loop has a thread of its own, since a notebook already runs one on the main thread."""
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def start() -> None:
        await runner.setup()
        await web.SockSite(runner, listener).start()

    async def finish() -> None:
        await runner.cleanup()
        await loop.shutdown_default_executor()

    thread = threading.Thread(target=loop.run_forever, name="reviewflow-ui")
    on_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, signal.default_int_handler) for number in signals}
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        ready()
        stop.wait()
    except KeyboardInterrupt:
        pass
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        try:
            asyncio.run_coroutine_threadsafe(finish(), loop).result()
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
