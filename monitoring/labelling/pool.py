"""The unlabelled texts to choose from: a bounded sample, without copies or known rows."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa

from reviewflow.corpus.near_copies import near_pairs
from reviewflow.corpus.splits import text_keys
from reviewflow.monitoring.labelling.labelled import sketches_of

MOST_TEXTS = 20_000


def new_texts(
    batches: Iterable[pa.Array], known_keys: Collection[int], known_texts: Sequence[str]
) -> list[str]:
    """In the order of their keys: any first part is a fair sample, and the same next time."""
    kept: dict[int, str] = {}
    for batch in batches:
        for key, text in zip(text_keys(batch).tolist(), batch.to_pylist(), strict=True):
            if key not in known_keys and text.strip():
                kept.setdefault(key, text)
        if len(kept) > 2 * MOST_TEXTS:
            kept = {key: kept[key] for key in sorted(kept)[:MOST_TEXTS]}
    texts = [kept[key] for key in sorted(kept)[:MOST_TEXTS]]
    found = sketches_of([*known_texts, *texts])
    # Boilerplate is told by being common in two classes. Any two halves do as well.
    copies = near_pairs(found, np.arange(len(found)) % 2, within_class=False)[0]
    return [texts[at] for at in np.setdiff1d(np.arange(len(texts)), copies - len(known_texts))]
