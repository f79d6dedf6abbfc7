"""What would be read from some data, and what is wrong with it."""

from collections.abc import Sequence
from pathlib import Path

from reviewflow.api.tables import Data, as_files, with_columns
from reviewflow.corpus import check as files
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.settings.schema import Settings


def check(
    sources: Data,
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    settings: Settings | None = None,
    eval_data: Data = (),
    data: DataSettings | None = None,
    labels: LabelSettings | None = None,
    downloads: Path | None = None,
) -> files.CheckResult:
    """Read the data as a run would, and describe it. Raises DataError if it cannot be read.

    `data` and `labels` take the place of those sections of `settings`. Data that can be read but
    cannot train a model gives `trainable=False`, and says why in `problems`.
    """
    sections = {name: given for name, given in {"data": data, "labels": labels}.items() if given}
    settings = with_columns((settings or Settings()).model_copy(update=sections), text, label)
    with as_files(sources) as training, as_files(eval_data) as judging:
        return files.check(
            training,
            data=settings.data,
            labels=settings.labels,
            eval_data=judging,
            downloads=downloads,
        )
