"""Keeps the loaded versions of one model in step with its folder."""

import asyncio
import contextlib
import logging
import math
import re
import time
from dataclasses import dataclass
from pathlib import Path

from grpc import StatusCode

from reviewflow.serving.errors import ServingError
from reviewflow.serving.server.versions.loading import Loaded, Loader
from reviewflow.serving.server.versions.model_config import ModelConfig

_log = logging.getLogger(__name__)
_VERSION_NAME = re.compile(r"[0-9]{1,30}")

Fingerprint = frozenset[tuple[Path, int, int]]


@dataclass(frozen=True)
class VersionState:
    state: str
    error: ServingError | None = None


@dataclass(frozen=True)
class _Failure:
    error: ServingError
    files: Fingerprint
    attempts: int
    retry_at: float
    """Infinite once the retries are used up. A change of the files still brings a new attempt."""


class VersionWatcher:
    """A version goes only when a wanted one is loaded, or when the folder offers none at all."""

    def __init__(self, name: str, loader: Loader) -> None:
        self.name = name
        self.config: ModelConfig | None = None
        """None once the model has left the server's config."""
        self.loaded: dict[int, Loaded] = {}
        self.states: dict[int, VersionState] = {}
        """Every version seen since start-up."""
        self._loader = loader
        self._failures: dict[int, _Failure] = {}
        self._complaint = ""
        self._changed = asyncio.Event()
        self._passed = asyncio.Condition()
        self._applied: ModelConfig | None = None
        self._stopping = False
        self._watcher = asyncio.create_task(self._watch())

    def configure(self, config: ModelConfig | None) -> None:
        if config != self.config:
            self.config, self._applied = config, None
            self._changed.set()

    async def outcome(self, *, patient: bool) -> ServingError | None:
        """Wait for a version to serve, or give the reason why none will.

        If `patient`, wait through retries, and for a first version to appear.
        """

        def known() -> bool:
            if self._applied != self.config:
                return False
            retries = [failure.retry_at for failure in self._failures.values()]
            waiting = patient and self.config and (not retries or min(retries) < math.inf)
            return bool(self.loaded) or not waiting

        async with self._passed:
            await self._passed.wait_for(known)
        if self.loaded or self.config is None:
            return None
        if not self._failures:
            return ServingError(StatusCode.NOT_FOUND, self._complaint)
        version = max(self._failures)
        error = self._failures[version].error
        return ServingError(error.code, f"version {version} of model {self.name}: {error}")

    async def close(self) -> None:
        self._stopping = True
        self._changed.set()
        await self._watcher
        for version in list(self.loaded):
            await self._unload(version)

    async def _watch(self) -> None:
        poll = self._loader.settings.file_system_poll_wait_seconds
        while not self._stopping:
            self._changed.clear()
            config = self.config
            try:
                await self._reconcile(config)
            except Exception:
                _log.exception("Could not update model %s.", self.name)
            self._applied = config
            async with self._passed:
                self._passed.notify_all()
            waits = [max(0, f.retry_at - time.monotonic()) for f in self._failures.values()]
            wait = min([poll if poll > 0 and config else math.inf, *waits])
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), None if wait == math.inf else wait)

    async def _reconcile(self, config: ModelConfig | None) -> None:
        try:
            on_disk = await asyncio.to_thread(_scan, config.base_path) if config else {}
        except OSError as error:
            self._complain(f"Cannot read {error.filename} for model {self.name}: {error.strerror}.")
            self._forget_failures(keep=[])
            return
        candidates = config.candidates(on_disk) if config else []
        if config:
            self._complain(_absences(config, candidates))
        considered: list[int] = []
        wanted: list[int] = []
        for version in candidates:
            if self._stopping or (config and len(wanted) == config.latest):
                break
            considered.append(version)
            if await self._ensure(version, on_disk[version]):
                wanted.append(version)
        self._forget_failures(keep=considered)
        if candidates and not wanted and self.loaded:
            wanted = [max(self.loaded)]
        for version in sorted(self.loaded.keys() - wanted):
            await self._unload(version)

    async def _ensure(self, version: int, export: Path) -> bool:
        """Whether the version serves from `export`, after an attempt to load it if one is due."""
        previous = self.loaded.get(version)
        if previous and previous.model.export == export:
            return True
        files = await asyncio.to_thread(_fingerprint, export)
        failure = self._failures.get(version)
        attempts = failure.attempts if failure and failure.files == files else 0
        if failure and attempts and time.monotonic() < failure.retry_at:
            return False
        if not previous:
            self.states[version] = VersionState("LOADING")
        try:
            self.loaded[version] = await self._load_whole(version, export, files)
        except ServingError as error:
            self._note_failure(version, error.with_traceback(None), files, attempts + 1)
            return False
        self._failures.pop(version, None)
        self.states[version] = VersionState("AVAILABLE")
        _log.info("Loaded version %d of model %s.", version, self.name)
        if previous:
            await previous.unload()
        return True

    async def _load_whole(self, version: int, export: Path, files: Fingerprint) -> Loaded:
        # Half a vocabulary file loads without complaint, so a copy in progress is never trusted.
        loaded = await self._loader.load(self.name, version, export)
        if await asyncio.to_thread(_fingerprint, export) != files:
            await loaded.unload()
            raise ServingError(StatusCode.ABORTED, f"{export} changed while it was being loaded.")
        return loaded

    def _note_failure(
        self, version: int, error: ServingError, files: Fingerprint, attempts: int
    ) -> None:
        settings = self._loader.settings
        final = attempts > settings.max_num_load_retries
        wait = math.inf if final else max(settings.load_retry_interval_micros, 0) / 1e6
        self._failures[version] = _Failure(error, files, attempts, time.monotonic() + wait)
        if version not in self.loaded:
            self.states[version] = VersionState("END" if final else "LOADING", error)
        when = "if its files change" if final else f"in {wait:g} s, or when its files change"
        message = "Version %d of model %s failed to load, and is tried again %s: %s"
        _log.warning(message, version, self.name, when, error)

    def _forget_failures(self, keep: list[int]) -> None:
        for version in self._failures.keys() - keep:
            failure = self._failures.pop(version)
            if version not in self.loaded:
                self.states[version] = VersionState("END", failure.error)

    async def _unload(self, version: int) -> None:
        self.states[version] = VersionState("UNLOADING")
        await self.loaded.pop(version).unload()
        self.states[version] = VersionState("END")
        if not self._stopping:
            _log.info("Unloaded version %d of model %s.", version, self.name)

    def _complain(self, complaint: str) -> None:
        if complaint and complaint != self._complaint:
            _log.warning("%s", complaint)
        self._complaint = complaint


def _scan(base_path: Path) -> dict[int, Path]:
    numbered = (p for p in sorted(base_path.iterdir()) if _VERSION_NAME.fullmatch(p.name))
    return {int(path.name): path for path in numbered if int(path.name) < 2**63}


def _absences(config: ModelConfig, candidates: list[int]) -> str:
    if missing := sorted((config.specific or frozenset()) - set(candidates)):
        versions = ", ".join(map(str, missing))
        return f"Version {versions} of model {config.name} is not under {config.base_path}."
    if candidates:
        return ""
    return (
        f"No versions of servable {config.name} found under base path {config.base_path}. "
        "It must hold folders named by number, such as 1, each with a SavedModel."
    )


def _fingerprint(export: Path) -> Fingerprint:
    files = set()
    with contextlib.suppress(OSError):  # files come and go while a version is copied or deleted
        for path in export.rglob("*"):
            if path.is_file():
                status = path.stat()
                files.add((path, status.st_size, status.st_ctime_ns))
    return frozenset(files)
