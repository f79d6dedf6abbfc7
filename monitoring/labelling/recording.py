"""Compares returned labels with the present ones, and records what is news."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from pydantic import BaseModel

from reviewflow.corpus.formats.formulas import other_readings
from reviewflow.corpus.splits import text_keys
from reviewflow.corpus.strays import stray_labels
from reviewflow.corpus.table import counted, listed
from reviewflow.corpus.texts import string_array
from reviewflow.errors import DataError
from reviewflow.features import KEY, LABEL
from reviewflow.monitoring.labelling.labelled import Labelled
from reviewflow.monitoring.labelling.returned import Answer, Returned
from reviewflow.monitoring.labelling.spelling import labels_of, require_no_slips
from reviewflow.monitoring.labelling.standing import Standing, meaning
from reviewflow.notebook import Shown
from reviewflow.store.corrections import Batch, Change, Texts
from reviewflow.tasks.tags import count_tags, shown
from reviewflow.terminal import some_of


class Corrected(Shown, BaseModel):
    batch: int | None = None
    """None if there was nothing to record."""
    at: datetime | None = None
    source: str = ""
    added: int = 0
    """Texts that had no label."""
    changed: int = 0
    confirmed: int = 0
    """Texts that already had the label given."""
    blank: int = 0
    erased: int = 0
    """Added rows that a purge has since erased. They no longer count as added."""
    changes: list[Change] = []
    """The changed rows, and then the added ones. Empty after a purge."""
    notes: list[str] = []

    @classmethod
    def of(cls, batch: Batch, texts: Texts | None) -> "Corrected":
        found: dict[str, object] = {"added": 0, "erased": batch.counts["added"]}
        if texts:
            found = {"source": texts.source, "changes": texts.changes}
        return cls.model_validate({"batch": batch.number, "at": batch.at, **batch.counts, **found})


def record(
    labelled: Labelled, returned: Returned, source: str, new_labels: Collection[str]
) -> Corrected:
    """Raises DataError, and records nothing, for a slip or a text that is given two labels."""
    run, tagged, sizes = labelled.run, labelled.task.tagged, _class_sizes(labelled)
    settings = run.settings.labels.model_copy(update={"kind": run.kind})
    labels = labels_of(returned.answers, [*sizes, *new_labels], settings)
    given = [(a, new) for a, new in zip(returned.answers, labels, strict=True) if new is not None]
    written = {name for span in labelled.spans if span.summary for name in span.summary.labels}
    vouched, too_rare = [*new_labels, *settings.map.values()], written - run.spellings.keys()
    require_no_slips(given, sizes, vouched, too_rare=too_rare, tagged=tagged)
    keys, in_data = _matched(labelled, [answer.text for answer, _ in given])
    by_key = _one_each(keys, given)
    lost = [key for key, (answer, _) in by_key.items() if answer.audited and key not in in_data]
    notes = [*returned.notes, *_on_lost_rows([by_key.pop(key)[0] for key in lost])]

    news, texts = _compared(by_key, in_data, labelled.standing)
    added = sum(change.before is None for change in texts.changes)
    counts = {
        "added": added,
        "changed": len(texts.changes) - added,
        "confirmed": len(by_key) - len(texts.changes),
        "blank": returned.blank + len(labels) - len(given),
    }
    if not news:
        return Corrected.model_validate({"source": source, "notes": notes, **counts})
    number, texts.source = labelled.corrections.next_number(), source
    batch = Batch(
        number=number,
        classes=run.classes,
        tagged=tagged,
        labels=news,
        added=[*texts.rows],
        counts=counts,
    )
    labelled.corrections.add(batch, texts)
    notes += _on_new_classes(sizes, count_tags(news.values()), run.classes)
    return Corrected.of(batch, texts).model_copy(update={"notes": notes})


def _compared(
    given: dict[int, tuple[Answer, str]], in_data: dict[int, list[str]], standing: Standing
) -> tuple[dict[int, str], Texts]:
    """The labels that are not on record yet, and what they change."""
    news, texts = {}, Texts()
    for key, (answer, label) in given.items():
        present = in_data.get(key, [])
        if recorded := key in standing.labels and (present or key in standing.rows):
            present = [standing.labels[key]]
        before = next((old for old in present if meaning(old) != meaning(label)), None)
        if before is not None or not present:
            texts.changes.append(Change(text=answer.text, before=before, after=label))
        elif recorded:
            continue
        news[key] = label
        if key not in in_data:
            texts.rows[key] = answer.text
    texts.changes.sort(key=lambda change: change.before is None)
    return news, texts


def _class_sizes(labelled: Labelled) -> Counter[str]:
    """The run's classes, and any that earlier corrections have brought in."""
    run, sizes = labelled.run, Counter(dict.fromkeys(labelled.run.classes, 0))
    for span in labelled.spans:
        for label, rows in span.summary.labels.items() if span.summary else ():
            if label in run.spellings:
                sizes[run.spellings[label]] += rows
    sizes.update(count_tags(labelled.standing.labels.values()))
    return sizes


def _matched(labelled: Labelled, texts: Sequence[str]) -> tuple[list[int], dict[int, list[str]]]:
    """Each text's key, and by key the labels that the data has.

    A sheet that was saved in another format may have kept or lost apostrophes on the way.
    """
    readings = [text_keys(string_array([t, *sorted(other_readings(t))])).tolist() for t in texts]
    rows = labelled.as_given([key for keys in readings for key in keys])
    in_data = defaultdict(list)
    for key, label in zip(rows[KEY].tolist(), rows[LABEL], strict=True):
        in_data[key].append(label)
    known = in_data.keys() | labelled.standing.rows.keys()
    return [next(filter(known.__contains__, keys), keys[0]) for keys in readings], dict(in_data)


def _one_each(keys: list[int], given: list[tuple[Answer, str]]) -> dict[int, tuple[Answer, str]]:
    first: dict[int, tuple[Answer, str]] = {}
    for key, (answer, label) in zip(keys, given, strict=True):
        earlier, its_label = first.setdefault(key, (answer, label))
        if its_label != label:
            raise DataError(
                f"{answer.place} has the same text as {earlier.place}, and another label. "
                "Nothing was corrected. Keep one of them.",
                listed([shown(its_label), shown(label)]),
            )
    return first


def _on_lost_rows(answers: list[Answer]) -> list[str]:
    """Added as new rows, they would leave the wrong labels standing."""
    return [
        f"Passed over {counted(len(answers), 'audited row')} whose text is not in the data, first "
        f"{first.place}. Was the text edited, or changed by a spreadsheet?"
        for first in answers[:1]
    ]


def _on_new_classes(sizes: Counter[str], given: Counter[str], classes: list[str]) -> list[str]:
    new = given.keys() - set(classes)
    rare = new & stray_labels(sizes + given, classes).keys() if new else set()
    remarks = {
        "New classes": new - rare,
        "New classes, set aside by runs until they have more rows or labels.map names them": rare,
    }
    return [f"{what}: {some_of(names)}." for what, names in remarks.items() if names]
