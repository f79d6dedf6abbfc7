"""Turns what people wrote into the model's labels, and catches their slips."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from reviewflow.corpus.labels import label_key, rare_classes, unify_labels
from reviewflow.corpus.limits import MAX_LABEL_CHARACTERS
from reviewflow.corpus.settings import LabelSettings
from reviewflow.corpus.strays import may_be_a_text, stray_labels
from reviewflow.corpus.table import listed
from reviewflow.errors import DataError
from reviewflow.gate.renames import abbreviates
from reviewflow.monitoring.labelling.returned import Answer
from reviewflow.monitoring.labelling.sheets import NO_TAGS, tag_separators
from reviewflow.tasks.tags import count_tags, joined, tags_of

_MOST_DESCRIBED = 10


def labels_of(
    answers: Sequence[Answer], known: Sequence[str], settings: LabelSettings
) -> list[str | None]:
    """None for an answer that says nothing. Raises DataError for several where one is wanted."""
    tagged = settings.kind == "multiple"
    keys = set(map(label_key, known))
    renamed = {label_key(old): new.strip() for old, new in settings.map.items()}
    marks = [*tag_separators(known), *filter(None, [settings.separator])]
    between = re.compile("|".join(map(re.escape, marks)) or "(?!)")

    def parts(written: str | list[str]) -> list[str]:
        if isinstance(written, str):
            pieces = [written] if label_key(written) in keys else between.split(written)
            if len(pieces) == 1 and label_key(written) not in keys:
                words = written.split()
                pieces = words if all(label_key(word) in keys for word in words) else pieces
            several = tagged or all(label_key(piece) in keys for piece in pieces)
            written = pieces if several else [written]
        mapped = (n if label_key(n) in keys else renamed.get(label_key(n), n) for n in written)
        return [name for name in mapped if name.strip()]

    given = [parts(answer.written) for answer in answers]
    classes = unify_labels(Counter(name for names in given for name in names), known)
    labels = [joined(classes[name] for name in names) for names in given]
    for answer, label in zip(answers, labels, strict=True):
        if not tagged and len(tags_of(label)) > 1:
            raise DataError(
                f"{answer.place}: more than one label, and this model gives a text one. Keep one.",
                listed(tags_of(label)),
            )
    return [label if label or tagged else None for label in labels]


def require_no_slips(
    answers: Sequence[tuple[Answer, str]],
    counts: Mapping[str, int],
    vouched: Collection[str],
    *,
    too_rare: Collection[str],
    tagged: bool,
) -> None:
    """Raises DataError, which lists the slips.

    `counts` are the rows of each class so far. `too_rare` are the data's other labels.
    """
    sure = {*map(label_key, vouched), *map(label_key, counts)}
    given = count_tags(label for _, label in answers)
    new = {name: rows for name, rows in given.items() if label_key(name) not in sure}
    strays = stray_labels({**counts, **new}, counts) if new else {}
    # Where some classes have only a few rows, others may well have had none so far.
    complete = len(rare_classes(counts)) <= len(counts) / 4

    def is_slip(name: str) -> bool:
        if strays.get(name) or may_be_a_text(name, new[name]) or len(name) > MAX_LABEL_CHARACTERS:
            return True
        if label_key(name) in map(label_key, too_rare):
            return False
        return complete and (name in strays or _nearest(name, counts, 0.85) is not None)

    slips = [name for name in new if is_slip(name)]
    if not slips:
        return
    lines = []
    for name in slips[:_MOST_DESCRIBED]:
        place = next(answer.place for answer, label in answers if name in tags_of(label))
        meant = strays.get(name) or _nearest(name, counts, 0.6)
        more = f" and {new[name] - 1:,} more" * (new[name] > 1)
        lines.append(f"{place}{more}: {listed([name])}" + f". Is it {meant!r}?" * bool(meant))
    raise DataError(
        f"Nothing was corrected, since {len(slips):,} of the labels given "
        f"{'is' if len(slips) == 1 else 'are'} not among the model's. Those are "
        f"{listed(sorted(counts))}. Mend the file or, for a new class, add --new-label NAME."
        + f" Write several tags as a|b, and none as {NO_TAGS}."
        * tagged,
        *lines,
    )


def _nearest(name: str, classes: Collection[str], least: float) -> str | None:
    """Names that differ in a digit are different names."""
    by_key = {
        label_key(other): other
        for other in classes
        if re.findall(r"\d", other) == re.findall(r"\d", name)
    }
    near = [key for key in by_key if abbreviates(name, key) or name.isdecimal()]
    near += difflib.get_close_matches(label_key(name), by_key, 1, least)
    return by_key[near[0]] if near else None
