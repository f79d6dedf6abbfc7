"""The corrections that bear on some data, in that data's own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from reviewflow.corpus.labels import label_key
from reviewflow.corpus.settings import LabelSettings
from reviewflow.store.corrections import Batch, Corrections
from reviewflow.store.records import Span
from reviewflow.tasks.tags import joined, tags_of


def meaning(label: str) -> frozenset[str]:
    """The same for all spellings of a class, or of some tags."""
    return frozenset(map(label_key, tags_of(label)))


@dataclass(frozen=True)
class Standing:
    labels: dict[int, str]
    """By the keys of their texts."""
    rows: dict[int, str]
    """The texts that are trained on even where the data lacks them."""

    @classmethod
    def of(
        cls,
        corrections: Corrections,
        batches: list[Batch],
        spans: Sequence[Span],
        settings: LabelSettings,
    ) -> "Standing":
        """They follow a class that labels.map has since renamed or dropped. A batch that shares no
        class with `spans` was made for another task, and is left out."""
        present = {label_key(n): n for span in spans if span.summary for n in span.summary.labels}
        renamed = {label_key(old): new.strip() for old, new in settings.map.items()}
        tagged = settings.kind == "multiple"

        @cache
        def today(label: str) -> str:
            keys = {tag: label_key(tag) for tag in tags_of(label)}
            names = (present.get(key, renamed.get(key, tag)) for tag, key in keys.items())
            return joined(filter(None, names))

        fitting = [
            batch
            for batch in batches
            if (tagged or not batch.tagged)
            and any(label_key(today(name)) in present for name in batch.classes)
        ]
        labels, rows = corrections.standing(fitting)
        labels = {key: today(label) for key, label in labels.items() if tagged or today(label)}
        return cls(labels, {key: text for key, text in rows.items() if key in labels})
