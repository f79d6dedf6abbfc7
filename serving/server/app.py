"""A server's life: load the models, open the ports, serve, and drain on a signal."""

import asyncio
import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

import uvloop

from reviewflow.errors import ReviewflowError, SettingsError
from reviewflow.memory import limit_idle_memory
from reviewflow.serving.protos import MonitoringConfig
from reviewflow.serving.server.api import listeners
from reviewflow.serving.server.api.grpc_api import GrpcApi
from reviewflow.serving.server.api.metrics import DEFAULT_PATH, Metrics
from reviewflow.serving.server.api.service import Service
from reviewflow.serving.server.config_files import read_config
from reviewflow.serving.server.traffic.canaries import Canaries
from reviewflow.serving.server.traffic.request_logs import RequestLogs
from reviewflow.serving.server.versions.manager import Manager, require_available
from reviewflow.serving.server.versions.sources import ModelSource
from reviewflow.serving.settings import ServerSettings

_log = logging.getLogger(__name__)
_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# A request takes the GIL a dozen times, and waits this long each time that another thread is busy.
_SWITCH_SECONDS = 0.001


@dataclass(frozen=True)
class Endpoints:
    grpc: str
    """An address for a gRPC channel: `host:port`, or `unix:path` if TCP is off."""
    rest: str | None
    """`host:port`."""
    models: dict[str, list[int]]
    """The versions loaded at start-up."""


def run_server(
    source: ModelSource,
    settings: ServerSettings,
    on_ready: Callable[[Endpoints], None] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Serve until `stop` is set or, on the main thread, until SIGTERM or SIGINT; then drain.

    Raises ReviewflowError if the server cannot start.
    """
    limit_idle_memory()
    on_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if on_main_thread}
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        uvloop.run(_run(source, settings, on_ready, stop))
    finally:
        sys.setswitchinterval(interval)
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


async def _run(
    source: ModelSource,
    settings: ServerSettings,
    on_ready: Callable[[Endpoints], None] | None,
    stop: threading.Event | None,
) -> None:
    async with AsyncExitStack() as cleanup:
        serving = asyncio.create_task(_serve(source, settings, on_ready, cleanup))
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, _on_signal, serving)
        while not serving.done():
            await asyncio.wait([serving], timeout=0.1 if stop else None)
            if stop and stop.is_set():
                serving.cancel()
        if not serving.cancelled():
            serving.result()


def _on_signal(serving: "asyncio.Task[None]") -> None:
    serving.cancel()
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once


async def _serve(
    source: ModelSource,
    settings: ServerSettings,
    on_ready: Callable[[Endpoints], None] | None,
    cleanup: AsyncExitStack,
) -> None:
    """Runs until it is cancelled. What must happen then is pushed on `cleanup`."""
    metrics_path = _metrics_path(settings)
    ssl_file = settings.ssl_config_file
    credentials = listeners.read_credentials(ssl_file) if ssl_file else None
    manager = Manager(settings)
    cleanup.push_async_callback(manager.close)
    configs = source.read() or []
    logs, canaries = RequestLogs(settings), Canaries(manager)
    logs.require_writable(configs)
    cleanup.push_async_callback(logs.close)
    cleanup.push_async_callback(canaries.close)
    models = manager.configure(configs)
    outcomes = [await model.outcome(patient=source.patient) for model in models]
    if source.patient or all(outcomes):
        require_available(outcomes)
    logs.follow(configs)
    await canaries.start(settings.file_system_poll_wait_seconds)

    metrics = Metrics(manager.models, logs, canaries) if metrics_path else None
    service = Service(settings, manager, metrics, logs, canaries)
    api, server = GrpcApi(service), listeners.grpc_server(settings)
    calls = api.add_to(server)
    addresses = listeners.open_grpc(server, settings, credentials)
    calls.start()
    rest = None

    async def drain() -> None:
        _log.info("Finishing the requests in flight, then stopping.")
        api.report_draining()
        await asyncio.gather(
            calls.stop(settings.drain_seconds),
            *([listeners.close_rest(rest[0], settings.drain_seconds)] if rest else []),
        )

    cleanup.push_async_callback(drain)
    if settings.rest_api_port:
        rest = await listeners.open_rest(service, metrics_path)
    # What is allocated by now stays. Leaving it out keeps garbage collections short under load.
    gc.freeze()
    cleanup.callback(gc.unfreeze)
    if on_ready:
        versions = {model.name: sorted(model.loaded) for model in models}
        on_ready(Endpoints(addresses[0], rest[1] if rest else None, versions))
    await (_poll(source, manager) if source.poll_seconds > 0 else asyncio.Event().wait())


def _metrics_path(settings: ServerSettings) -> str | None:
    file = settings.monitoring_config_file
    if file is None:
        return DEFAULT_PATH if settings.enable_metrics else None
    config = read_config(file, MonitoringConfig).prometheus_config
    if config.path and not config.path.startswith("/"):
        raise SettingsError(f"{file}: the path must start with a slash.")
    return str(config.path or DEFAULT_PATH) if config.enable else None


async def _poll(source: ModelSource, manager: Manager) -> None:
    complaint = ""
    while True:
        await asyncio.sleep(source.poll_seconds)
        try:
            if (configs := await asyncio.to_thread(source.read)) is not None:
                manager.configure(configs)
            complaint = ""
        except (ReviewflowError, OSError) as error:
            if str(error) != complaint:
                _log.error("Keeping the present models, since the new list is unusable: %s", error)
            complaint = str(error)
