"""The encoders of a run, where it has any and they can still be had."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reviewflow.errors import ReviewflowError
from reviewflow.model_card import ModelCard
from reviewflow.models.pretrained.choice import ENGLISH, ENGLISH_LARGER
from reviewflow.models.pretrained.settings import AUTO
from reviewflow.models.pretrained.source import Reading
from reviewflow.monitoring.labelling.labelled import Labelled
from reviewflow.store.artifacts import ENCODINGS_FOLDER, pipeline_root

if TYPE_CHECKING:
    from reviewflow.monitoring.labelling.vectors import Vectors

_WITHOUT = "The texts were compared by their words alone"
# The larger encoder takes four times the work, and may have half of a run's budget.
_SHARE_FOR_A_SECOND_OPINION = 0.5 / 4


def vectors_of(labelled: Labelled, texts: Sequence[str], notes: list[str]) -> "Vectors | None":
    """Where there are none, `notes` gains the reason."""
    run = labelled.run
    if not run.reading:
        notes.append(f"{_WITHOUT}, as run {run.id} has no pretrained encoder. One does far better.")
        return None
    return _read(labelled, texts, run.reading, notes, _WITHOUT)


def second_opinion(
    labelled: Labelled, texts: Sequence[str], first: "Vectors", notes: list[str]
) -> "Vectors | None":
    """A larger encoder's, if the choice was left to `auto` and the texts are few and English.

    It is too slow to serve with by default, but an audit reads each text only once.
    """
    reading, model = labelled.run.reading, labelled.run.settings.model
    assert reading
    if model.pretrained != AUTO or reading.sources[0].name != ENGLISH.name:
        return None
    if first.costs.sum() > _SHARE_FOR_A_SECOND_OPINION * reading.budget:
        return None
    larger = reading.model_copy(update={"sources": (ENGLISH_LARGER,)})
    return _read(labelled, texts, larger, notes, "The audit did without a second encoder")


def _read(
    labelled: Labelled, texts: Sequence[str], reading: Reading, notes: list[str], otherwise: str
) -> "Vectors | None":
    from reviewflow.models.pretrained.features import LONGEST_WINDOW
    from reviewflow.monitoring.labelling.vectors import Vectors

    export = labelled.history.outputs(labelled.run).export
    card = ModelCard.read(export) if export else None
    window = (card and card.cost.encoder_tokens) or LONGEST_WINDOW
    cache = pipeline_root(labelled.workspace, labelled.run.name) / ENCODINGS_FOLDER
    try:
        return Vectors(texts, reading, window, cache)
    except (ReviewflowError, OSError) as error:
        notes.append(f"{otherwise}. {error}")
        return None
