"""Settles which pretrained encoders a run reads with, and fetches them, before TFX loads."""

from reviewflow.errors import ReviewflowError
from reviewflow.examples.staging import sample_staged
from reviewflow.features import TEXT
from reviewflow.models.pretrained.choice import choose
from reviewflow.models.pretrained.download import UnreachableError
from reviewflow.models.pretrained.settings import AUTO, NONE
from reviewflow.models.registry import FAMILIES
from reviewflow.settings.stored import dotted
from reviewflow.store.records import Run
from reviewflow.workspace import Workspace

_SAMPLED_ROWS = 2_000
_HOW_TO_SWITCH = (
    "This model has no pretrained encoder. One usually gains several points on a few thousand "
    "rows, and costs more to serve. To try it, run with --set model.pretrained=auto, and promote "
    "the model if it is held for that cost."
)


def settle_encoders(workspace: Workspace, run: Run) -> bool:
    """Fill in `run.reading`. False if `auto` has to do without, which the notes then say."""
    model = run.settings.model
    if "pretrained" not in FAMILIES[model.family].sections["model"].model_fields:
        return True
    if model.pretrained == NONE:
        # Kept from the live model, perhaps one from before there were encoders.
        if "model.pretrained" not in dotted(run.settings.chosen.values):
            run.notes.append(_HOW_TO_SWITCH)
        return True
    folders = [workspace.spans / str(span.staged) for span in run.spans_that_are("used")]
    sample = sample_staged(folders, [TEXT], _SAMPLED_ROWS)[TEXT].to_pylist()
    try:
        run.reading = choose(model, sample, run.rows.kept, len(run.classes))
    except UnreachableError as error:
        if model.pretrained != AUTO:
            raise ReviewflowError(
                f"{error} Connect to the Hugging Face hub, or give model.pretrained a folder."
            ) from None
        run.notes.append(
            f"Trained without a pretrained encoder, which is less accurate on small data. {error} "
            "Run again once online, or give model.pretrained a folder."
        )
    return run.reading is not None
