"""Checks what the Tuner is asked to search, before any work is done."""

from reviewflow.errors import SettingsError
from reviewflow.models.tuning.settings import Range
from reviewflow.settings.fingerprints import named_files
from reviewflow.settings.schema import Settings, with_overrides

_DECIDED_EARLIER = (
    "model.family",
    "model.pretrained",
    "model.thorough",
    "training.validation_share",
    "training.warm_start",
)


def searched_files(settings: Settings) -> list[str]:
    """Hashes of the files that trials may read. Raises as `candidates` does."""
    return sorted({digest for found in candidates(settings) for digest in named_files(found.model)})


def candidates(settings: Settings) -> list[Settings]:
    """The settings with each searched value in turn.

    Raises SettingsError for an unknown key or impossible value, and for a key that would change
    the splits or the Transform, which all trials share.
    """
    space = {
        key: [values.min, values.max] if isinstance(values, Range) else values
        for key, values in settings.tune.space_for(settings.model, settings.training).items()
    }
    # Some values need another key's, as frozen vectors need a file.
    first = {key: values[0] for key, values in space.items()}
    found = [
        with_overrides(settings, first | {key: value}) for key in space for value in space[key]
    ]
    for key in space:
        if not key.startswith(("model.", "training.")) or key in _DECIDED_EARLIER:
            raise SettingsError(
                f"{key} cannot be searched: all trials share one split and one Transform. "
                "Compare its values with `reviewflow run --no-push` instead."
            )
    return found
