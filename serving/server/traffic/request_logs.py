"""Which models' requests are logged, and where: by `--log_requests` or a `logging_config`."""

import asyncio
import errno
import logging
from collections.abc import Iterable, Iterator

from reviewflow.errors import SettingsError
from reviewflow.serving.server.traffic.request_log import RequestLog
from reviewflow.serving.server.versions.model_config import LogConfig, ModelConfig
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.traffic.log_files import Bounds, LogFiles
from reviewflow.workspace import Workspace

_log = logging.getLogger(__name__)


class RequestLogs:
    def __init__(self, settings: ServerSettings) -> None:
        self._default = LogConfig(settings.request_log_rate) if settings.log_requests else None
        self._bounds = Bounds(
            max_bytes=settings.request_log_max_bytes, max_days=settings.request_log_max_days
        )
        self._by_name: dict[str, tuple[ModelConfig, RequestLog | None]] = {}
        self._open: dict[tuple[str, LogFiles], RequestLog] = {}

    def require_writable(self, configs: Iterable[ModelConfig]) -> None:
        """Someone who asks for logs should not find out a month later that there are none."""
        for config in configs if self._default else ():
            files = _files(config)
            if files is None:
                raise SettingsError(_homeless(config))
            try:
                files.prepare(self._bounds)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    continue  # that passes, and must not keep a server down
                raise SettingsError(
                    f"Cannot log requests in {files.stem.parent}: {error.strerror}. Let this "
                    "user write there, or name another place in a logging_config."
                ) from None

    def follow(self, configs: Iterable[ModelConfig]) -> None:
        """Opens their logs now, so that old files age out even if no request comes."""
        for config in configs:
            self.of(config)

    def of(self, config: ModelConfig) -> RequestLog | None:
        known = self._by_name.get(config.name)
        if not known or known[0] is not config:
            known = self._by_name[config.name] = config, self._log_for(config)
        return known[1]

    def counts(self) -> Iterator[tuple[str, int, int]]:
        """Each log's model, and the records that it wrote and dropped."""
        return ((name, log.written, log.dropped) for (name, _), log in self._open.items())

    async def close(self) -> None:
        await asyncio.gather(*(asyncio.to_thread(log.close) for log in self._open.values()))

    def _log_for(self, config: ModelConfig) -> RequestLog | None:
        if not (wanted := config.logging or self._default):
            return None
        if not wanted.rate:
            _log.warning("Model %s has a sampling_rate of 0, so nothing is logged.", config.name)
            return None
        if (files := _files(config)) is None:
            _log.warning("%s", _homeless(config))
            return None

        def announce() -> None:
            workspace = Workspace.holding(config.base_path) if wanted.prefix else None
            if workspace:
                try:
                    files.make_known_to(workspace, config.base_path.name)
                except OSError as error:
                    message = "`purge` and `monitor` will not find the logs in %s. %s: %s."
                    _log.warning(message, files.stem.parent, error.filename, error.strerror)

        key = config.name, files
        if key not in self._open:
            self._open[key] = RequestLog(files, wanted.rate, self._bounds, announce)
            _log.info("Logging requests for model %s in %s.", config.name, files.stem.parent)
        self._open[key].rate = wanted.rate
        return self._open[key]


def _files(config: ModelConfig) -> LogFiles | None:
    if prefix := config.logging and config.logging.prefix.removeprefix("file://"):
        return None if "://" in prefix else LogFiles.at_prefix(prefix, config.name)
    workspace = Workspace.holding(config.base_path)
    return LogFiles.in_workspace(workspace, config.base_path.name) if workspace else None


def _homeless(config: ModelConfig) -> str:
    return (
        f"The requests of model {config.name} have nowhere to be logged. Serve it from a "
        "workspace, or give it a logging_config whose filename_prefix is a local path."
    )
