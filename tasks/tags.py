"""A row's tags as one string, which is how every label is stored and compared."""

from collections import Counter
from collections.abc import Iterable, Mapping

# The unit separator. A tag may hold any mark that people type between tags.
SEPARATOR = "\x1f"
USUAL_SEPARATORS = "|,;#"


def joined(tags: Iterable[str]) -> str:
    return SEPARATOR.join(sorted(set(tags)))


def tags_of(label: str) -> list[str]:
    """A plain class is its one tag."""
    return label.split(SEPARATOR) if label else []


def shown(label: str) -> str:
    return ", ".join(tags_of(label)) or "(no tag)"


def count_tags(labels: Iterable[str] | Mapping[str, int]) -> Counter[str]:
    """Rows by tag, from labels or from rows by label."""
    counts = Counter[str]()
    for label, rows in Counter(labels).items():
        counts.update(dict.fromkeys(tags_of(label), rows))
    return counts


def respelt(label: str, spellings: Mapping[str, str], tagged: bool) -> str:
    """With its classes' own names. A tag that `spellings` lacks is dropped, and a class is kept."""
    if tagged:
        return joined(spellings[tag] for tag in tags_of(label) if tag in spellings)
    return spellings.get(label, label)
