"""What an export says about itself, readable without TensorFlow."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from reviewflow.features import TEXT_SEPARATOR
from reviewflow.storage import Location

CARD_FILE = "assets.extra/reviewflow.json"


@dataclass(frozen=True)
class ModelCard:
    classes: list[str]
    """In the order of the `probabilities` columns."""
    positive_label: str | None
    """The class whose probability `regress` gives; None with more than two classes."""
    parameters: int
    text_separator: str = TEXT_SEPARATOR

    def write(self, export: Path) -> None:
        path = export / CARD_FILE
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(asdict(self), ensure_ascii=False, indent=2), encoding="utf-8")

    @classmethod
    def read(cls, export: Location) -> "ModelCard | None":
        """The card of a SavedModel folder, or None if reviewflow did not make it."""
        path = export / CARD_FILE
        return cls(**json.loads(path.read_bytes())) if path.is_file() else None
