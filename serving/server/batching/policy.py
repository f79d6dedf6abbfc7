"""How a version's requests are grouped into runs of its graph."""

from dataclasses import dataclass, replace
from pathlib import Path

from reviewflow.errors import SettingsError
from reviewflow.serving.protos import BatchingParameters, Message
from reviewflow.serving.runtime import CPUS
from reviewflow.serving.server.config_files import read_config
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.work import RUN_TEXTS

PER_MODEL_FILE = "batching_params.pbtxt"


@dataclass(frozen=True)
class BatchPolicy:
    rows: int
    """In one run. A larger request is split."""
    ample_runs: float = 1
    """Enough to outweigh a run's fixed cost: this much starts on a free thread without waiting."""
    threads: int = CPUS
    wait_seconds: float = 0
    """How long a batch that is not full waits for more requests."""
    request_rows: float = float("inf")
    """A larger request is refused."""
    queue_rows: float = float("inf")
    allowed_sizes: tuple[int, ...] = ()
    """If any, a batch is filled up to the next of these."""
    pad: bool = False
    """Pad the other dimensions, so that requests of different shapes can share a batch."""


TEXT_POLICY = BatchPolicy(rows=RUN_TEXTS, ample_runs=0.25)
"""For our exports."""


def read_policy(file: Path) -> BatchPolicy:
    try:
        return _policy(read_config(file, BatchingParameters))
    except ValueError as error:
        raise SettingsError(f"{file}: {error}.") from None


class BatchPolicies:
    """What the flags say for each version. Raises SettingsError for a bad parameters file."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        file = settings.batching_parameters_file
        self._shared = read_policy(file) if file else None

    def choose(self, export: Path, *, ours: bool) -> BatchPolicy | None:
        enabled, given = self._settings.enable_batching, self._shared
        if self._settings.enable_per_model_batching_parameters:
            file = export / PER_MODEL_FILE
            enabled, given = None, read_policy(file) if file.is_file() else None
            if given and self._shared:  # upstream's threads belong to all models together
                given = replace(given, threads=self._shared.threads)
        if given:
            return given
        if ours and enabled is not False:
            return TEXT_POLICY
        return _policy(BatchingParameters()) if enabled else None


def _policy(parameters: Message) -> BatchPolicy:
    def number(name: str, default: int, least: int = 1) -> int:
        value: int = getattr(parameters, name).value if parameters.HasField(name) else default
        if value < least:
            raise ValueError(f"{name} must be at least {least}, not {value}")
        return value

    rows = request_rows = number("max_batch_size", 1000)
    if parameters.enable_large_batch_splitting.value:
        rows = min(number("max_execution_batch_size", rows), request_rows)
    allowed = list(parameters.allowed_batch_sizes)
    rising = allowed == sorted(set(allowed)) and min(allowed, default=1) >= 1
    if allowed and not (rising and allowed[-1] in (request_rows, rows)):
        raise ValueError(
            f"allowed_batch_sizes must rise, and end at max_batch_size, {request_rows}"
        )
    return BatchPolicy(
        rows=rows,
        threads=number("num_batch_threads", CPUS),
        wait_seconds=number("batch_timeout_micros", 0, least=0) / 1e6,
        request_rows=request_rows,
        queue_rows=number("max_enqueued_batches", 10) * rows,
        allowed_sizes=tuple(allowed),
        pad=parameters.pad_variable_length_inputs,
    )
