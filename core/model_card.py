"""What an export says about itself, readable without TensorFlow."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from reviewflow.cost import Cost
from reviewflow.features import EXPORT_FOLDER, TEXT_SEPARATOR, LabelKind
from reviewflow.storage import Location

CARD_FILE = "assets.extra/reviewflow.json"
# The values that overrode the run's settings, by dotted key.
TUNED_FILE = "assets.extra/tuned.json"
# Added to a version when it is published.
RELEASE_FILE = "assets.extra/release.json"


@dataclass(frozen=True)
class ModelCard:
    """A field that older exports lack has the default that describes them."""

    classes: list[str]
    """In the order of the `probabilities` columns."""
    positive_label: str | None
    """The class whose probability `regress` gives; None with more than two classes."""
    parameters: int
    text_separator: str = TEXT_SEPARATOR
    text_columns: list[str] = field(default_factory=list)
    """Those that `data.text` named, in the order in which they are joined."""
    answer_weights: list[float] | None = None
    """What the export's decision multiplies each class's probability by, or tags' thresholds."""
    cost: Cost = field(default_factory=Cost)
    pretrained: list[str] = field(default_factory=list)
    """The encoders whose weights it holds, by their Hugging Face ids or folders."""
    kind: LabelKind = "single"
    values: list[float] = field(default_factory=list)
    """For a scale, each class's place on it."""
    median: bool = False
    """A scale's answer is the median class, and not the likeliest."""
    promised_precision: float | None = None
    """What `abstain.precision` asked for."""
    least_sureness: float = 0.0
    """What a confident answer must reach. Above 1 if that precision could not be promised."""
    other_class: str | None = None
    """The answer that is never confident."""
    abstention: str = ""
    """How `least_sureness` came about, in words."""

    def write(self, export: Path) -> None:
        path = export / CARD_FILE
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(asdict(self), ensure_ascii=False, indent=2), encoding="utf-8")

    @classmethod
    def read(cls, export: Location) -> "ModelCard | None":
        """The card of a SavedModel folder, or None if reviewflow did not make it."""
        path = export / CARD_FILE
        if not path.is_file():
            return None
        stored = json.loads(path.read_bytes())
        stored["cost"] = Cost(**stored.get("cost", {}))
        return cls(**{one.name: stored[one.name] for one in fields(cls) if one.name in stored})


def export_in(folder: Location) -> Location:
    """The SavedModel in a Trainer's output, or in a version folder."""
    return nested if (nested := folder / EXPORT_FOLDER).is_dir() else folder
