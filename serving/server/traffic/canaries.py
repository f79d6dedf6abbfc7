"""Keeps each model's loaded canary in step with its workspace, and reports back to it."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError

from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.inference.servable import Servable
from reviewflow.serving.server.traffic.canary import Canary
from reviewflow.serving.server.versions.manager import Manager
from reviewflow.serving.server.versions.watcher import VersionWatcher
from reviewflow.serving.traffic.trials import Ending, Trial, Trials
from reviewflow.workspace import Workspace

_log = logging.getLogger(__name__)


class Canaries:
    def __init__(self, manager: Manager) -> None:
        self.by_name: dict[str, Canary] = {}
        self._manager = manager
        self._homes: dict[str, Trials] = {}
        self._saved: dict[str, tuple[str, int, int]] = {}
        self._faults: dict[str, str] = {}
        """By trial. They hold here even if the workspace can't be told."""
        self._complaints: set[str] = set()
        self._closing = asyncio.Event()
        self._follower: asyncio.Task[None] | None = None

    def beside(self, live: Servable, spec: Message) -> Canary | None:
        """None for a request that names a version or a label."""
        canary = self.by_name.get(live.name)
        if not canary or canary.fault or spec.WhichOneof("version_choice"):
            return None
        return canary if live.card and canary.trial.live_version == live.version else None

    async def start(self, poll_seconds: float) -> None:
        """Loads them first, so that a restart sends no text to the other side."""
        await self._update()
        self._follower = asyncio.create_task(self._follow(poll_seconds))

    async def close(self) -> None:
        self._closing.set()
        if self._follower:
            await self._follower
        for name in list(self.by_name):
            await self._drop(name)

    async def _follow(self, poll_seconds: float) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._closing.wait(), poll_seconds if poll_seconds > 0 else 1
                )
                return
            await self._update()

    async def _update(self) -> None:
        for name, versions in list(self._manager.models.items()):
            try:
                await self._reconcile(name, versions)
            except (OSError, ValidationError) as error:
                self._complain(f"Cannot read the canary of model {name}: {error}")
            except Exception:
                _log.exception("Could not update the canary of model %s.", name)

    async def _reconcile(self, name: str, versions: VersionWatcher) -> None:
        canary = self.by_name.get(name)
        if canary:
            await self._report(name, canary)
        trials, trial, ending = await asyncio.to_thread(_read, versions)
        live = max(versions.loaded, default=None)
        if trial and (trial.id in self._faults or trial.live_version != live):
            trial = None
        # Once promoted, it keeps its share until the same model has loaded as the live one.
        goes_on = not ending or ending.state == "promoted"
        if canary and trial and canary.trial.id == trial.id and goes_on:
            canary.trial = trial
            return
        if canary:
            await self._drop(name)
        if trials and trial and not ending:
            await self._load(name, trials, trial)

    async def _load(self, name: str, trials: Trials, trial: Trial) -> None:
        try:
            loaded = await self._manager.loader.load(name, trial.version, trials.export(trial))
            if loaded.model.card is None:
                await loaded.unload()
                raise invalid("Its card is missing.")
        except ServingError as error:
            _log.warning("The canary of model %s failed to load, and is withdrawn: %s", name, error)
            await self._withdraw(trials, trial, f"It failed to load: {error.message[:300]}")
            return
        self.by_name[name], self._homes[name] = Canary(trial, loaded), trials
        self._manager.canaries[name] = loaded
        _log.info("Loaded the canary of model %s, as version %d.", name, trial.version)

    async def _drop(self, name: str) -> None:
        canary = self.by_name.pop(name)
        del self._manager.canaries[name]
        await canary.close()
        await self._report(name, canary)
        if not self._closing.is_set():
            _log.info("Unloaded the canary of model %s.", name)

    async def _report(self, name: str, canary: Canary) -> None:
        trials, trial, tally = self._homes[name], canary.trial, canary.scores.tally
        progress = canary.id, tally.requests, tally.skipped
        if self._saved.get(name) != progress:
            copy = tally.model_copy(deep=True)
            if await self._write(lambda: trials.save_tally(trial, canary.id, copy)):
                self._saved[name] = progress
        if canary.fault:
            await self._withdraw(trials, trial, canary.fault)

    async def _withdraw(self, trials: Trials, trial: Trial, fault: str) -> None:
        self._faults[trial.id] = fault
        await self._write(lambda: trials.end(trial, Ending(state="withdrawn", reason=fault)))

    async def _write(self, write: Callable[[], None]) -> bool:
        try:
            await asyncio.to_thread(write)
        except OSError as error:
            self._complain(f"`status` can't be told how the canary does: {error.strerror}.")
            return False
        return True

    def _complain(self, complaint: str) -> None:
        if complaint not in self._complaints:
            _log.warning("%s", complaint)
        self._complaints.add(complaint)


def _read(versions: VersionWatcher) -> tuple[Trials | None, Trial | None, Ending | None]:
    config = versions.config
    workspace = Workspace.holding(config.base_path) if config else None
    if not (config and workspace):
        return None, None, None
    trials = Trials(workspace, config.base_path.name)
    trial = trials.newest()
    return trials, trial, trials.ending(trial) if trial else None
