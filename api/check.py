"""What would be read from some data, and what is wrong with it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from reviewflow.api.tables import Data, as_files, with_columns
from reviewflow.corpus import check as files
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.findings import COMPARED_ROWS, CheckResult
from reviewflow.corpus.reader import has_pipe
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.errors import InputError
from reviewflow.settings.schema import Settings, with_overrides
from reviewflow.store.continuing import Continued, continued
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath

_AMPLE_ROWS = 300  # distinct texts outside the largest class


def check(
    sources: Data,
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    settings: Settings | None = None,
    eval_data: Data = (),
    workspace: StrPath = DEFAULT_WORKSPACE,
    data: DataSettings | None = None,
    labels: LabelSettings | None = None,
    downloads: Path | None = None,
) -> CheckResult:
    """Read the data as a run would, and describe it. Raises DataError if it cannot be read.

    It continues the settings of the model in `workspace`, if there is one.
    `data` and `labels` take the place of those sections of `settings`. Data that can be read but
    cannot train a model gives `trainable=False`, and says why in `problems`.
    """
    sections = {name: given for name, given in {"data": data, "labels": labels}.items() if given}
    settings = with_columns((settings or Settings()).model_copy(update=sections), text, label)
    with as_files(sources) as training, as_files(eval_data) as judging:
        paths = resolve_sources(training, downloads)
        eval_paths = resolve_sources(judging, downloads) if judging else []
        kept, given = Continued(settings), settings
        with suppress(InputError):  # Which of several models is meant may be unknown.
            kept = continued(settings, workspace, paths)
        settings = kept.settings
        found = files.check(paths, data=settings.data, labels=settings.labels, eval_data=eval_paths)
        found.notes[:0] = kept.notes[:1] * (kept.settings != given)
        if found.kind == "multiple":
            settings = with_overrides(settings, {"labels.kind": "multiple"})
        in_doubt = found.trainable and not _is_ample(found, settings)
        if in_doubt and not has_pipe([*paths, *eval_paths]):
            from reviewflow.pipeline.intake.rehearsal import obstacle_to_run  # slow to import

            if obstacle := obstacle_to_run(paths, eval_paths, settings):
                found.trainable, found.problems = False, [obstacle, *found.problems]
    return found


def _is_ample(found: CheckResult, settings: Settings) -> bool:
    """Whether every split is sure to get rows of two classes, so that trying it can be spared."""
    usual = Settings()
    others = found.rows.kept - max(found.labels.values()) - found.duplicates.rows
    near_share = found.duplicates.near / min(found.rows.kept, COMPARED_ROWS)
    return (
        others - near_share * found.rows.kept >= _AMPLE_ROWS
        and not (found.eval or settings.labels.positive or settings.abstain.other)
        and (settings.split, settings.gate) == (usual.split, usual.gate)
        and settings.training.validation_share >= usual.training.validation_share
    )
