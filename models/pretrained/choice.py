"""Turns `model.pretrained` into encoders, from the data alone."""

import re
from collections.abc import Sequence
from pathlib import Path

from reviewflow.models.pretrained.checkpoint import Architecture
from reviewflow.models.pretrained.download import download
from reviewflow.models.pretrained.language import is_english
from reviewflow.models.pretrained.settings import AUTO, PretrainedModel
from reviewflow.models.pretrained.source import Reading, Source

_E5_PREFIX = "query: "
ENGLISH = Source(
    name="intfloat/e5-small-v2",
    revision="ffb93f3bd4047442299a41ebb6fa998a38507c52",
    prefix=_E5_PREFIX,
)
ENGLISH_LARGER = Source(
    name="intfloat/e5-base-v2",
    revision="f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    prefix=_E5_PREFIX,
)
ENGLISH_TOPICS = Source(
    name="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
)
MULTILINGUAL = Source(
    name="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
MULTILINGUAL_LARGER = Source(
    name="sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    revision="4328cf26390c98c5e3c738b4460a05b95f4911f5",
)
PINNED = (ENGLISH, ENGLISH_LARGER, ENGLISH_TOPICS, MULTILINGUAL, MULTILINGUAL_LARGER)

# About four and eighteen minutes of two cores.
_USUAL_BUDGET, _THOROUGH_BUDGET = 30e12, 130e12
# With this many classes a second opinion on the topic gains about a point.
_MANY_CLASSES = 20
# Past these sizes of the data, in characters, the budget is better spent on more rows.
_MOST_FOR_TOPICS, _MOST_FOR_LARGER = 1_500_000, 2_500_000


def choose(model: PretrainedModel, sample: Sequence[str], rows: int, classes: int) -> Reading:
    """The encoders for data of which `sample` is a fair part, with their files at hand.

    Raises SettingsError, and UnreachableError if a download is needed and fails.
    """
    if model.pretrained != AUTO:
        return Reading(sources=(_named(model.pretrained),), budget=_THOROUGH_BUDGET)
    characters = rows * sum(map(len, sample)) / max(len(sample), 1)
    english = is_english(sample)
    sources = [ENGLISH if english else MULTILINGUAL]
    if model.thorough and characters <= _MOST_FOR_LARGER:
        sources.insert(0, ENGLISH_LARGER if english else MULTILINGUAL_LARGER)
    elif english and classes >= _MANY_CLASSES and characters <= _MOST_FOR_TOPICS:
        sources.append(ENGLISH_TOPICS)
    for source in sources:
        source.folder()
    budget = _THOROUGH_BUDGET if model.thorough else _USUAL_BUDGET
    return Reading(sources=tuple(sources), budget=budget)


def _named(name: str) -> Source:
    prefix = _E5_PREFIX if re.search(r"\be5\b", Path(name).name.lower()) else ""
    if Path(name).is_dir():
        source = Source.in_folder(Path(name), prefix)
    else:
        pinned = next((source.revision for source in PINNED if source.name == name), None)
        source = Source(name=name, revision=download(name, pinned).name, prefix=prefix)
    Architecture.read(source.folder())
    return source
