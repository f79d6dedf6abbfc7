"""The encoders of a run, where it has any and they can still be had."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reviewflow.errors import ReviewflowError
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.labelling.labelled import Labelled
from reviewflow.store.artifacts import ENCODINGS_FOLDER, pipeline_root

if TYPE_CHECKING:
    from reviewflow.monitoring.labelling.vectors import Vectors

_WITHOUT = "The texts were compared by their words alone"


def vectors_of(labelled: Labelled, texts: Sequence[str], notes: list[str]) -> "Vectors | None":
    """Where there are none, `notes` gains the reason."""
    run = labelled.run
    if not run.reading:
        notes.append(f"{_WITHOUT}, as run {run.id} has no pretrained encoder. One does far better.")
        return None
    from reviewflow.models.pretrained.features import LONGEST_WINDOW
    from reviewflow.monitoring.labelling.vectors import Vectors

    export = labelled.history.outputs(run).export
    card = ModelCard.read(export) if export else None
    window = (card and card.cost.encoder_tokens) or LONGEST_WINDOW
    cache = pipeline_root(labelled.workspace, run.name) / ENCODINGS_FOLDER
    try:
        return Vectors(texts, run.reading, window, cache)
    except (ReviewflowError, OSError) as error:
        notes.append(f"{_WITHOUT}. {error}")
        return None
