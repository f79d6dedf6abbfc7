"""Which columns hold the text and the label."""

import shlex
from collections.abc import Iterable, Sequence
from functools import cache

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.table import Table, as_text, listed
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT

_MOST_STARS = 21  # 0 to 10, in halves


class NoLabelsError(DataError):
    """There are texts, and nothing that could be their labels."""


class ColumnFinder:
    """Goes by names first and values second, and asks where neither settles it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._sample = table.sample()
        self._profile = cache(lambda name: Profile(row.get(name) for row in self._sample))

    def named(self, wanted: str) -> str:
        """The column with that name, whatever its case, or else at that position from 1."""
        columns = self._table.names
        if wanted in columns:
            return wanted
        for fold in (lambda name: name.strip().casefold(), names.plain):
            if len(alike := [name for name in columns if fold(name) == fold(wanted)]) == 1:
                return alike[0]
        positions = {str(position): name for position, name in enumerate(columns, 1)}
        if wanted in positions:
            return positions[wanted]
        raise DataError(
            f"{self._table.file} has no column {wanted!r}. Name one that it has.",
            *self._described(columns),
        )

    def text(self, wanted: Sequence[str]) -> list[str]:
        if self._table.fixed:
            return [TEXT]
        if wanted:
            return [self.named(name) for name in wanted]
        found = self._text_candidates()
        if len(found) != 1:
            raise self._ask("text", found)
        if others := [n for n in self._called(names.TEXT | names.TITLE) if n not in found]:
            others = [name for name in others if self._profile(name).mean_words >= 2]
        if others:
            self._table.notes.append(
                f"{listed(others)} is not read. To join it to the text, add "
                + _flags("text", [others[0], *found])
            )
        return found

    def label(self, wanted: str | None, texts: Sequence[str]) -> str:
        if self._table.fixed and LABEL in self._table.names:
            return wanted if wanted and wanted in self._table.names else LABEL
        if wanted and not self._table.fixed:
            label = self.named(wanted)
            if label in texts:
                raise DataError(
                    f"{self._table.file}: {label!r} cannot be both the text and the label. "
                    "Name another column with --text or --label."
                )
            return label
        found = self._label_candidates([name for name in self._table.names if name not in texts])
        if not found:
            raise NoLabelsError(
                f"{self._table.file} has no column that looks like labels. Name one with --label, "
                "or give the file as --unlabelled.",
                *self._described(self._table.names),
            )
        if len(found) > 1:
            raise self._ask("label", found)
        return found[0]

    def _called(self, known: Iterable[str], among: Sequence[str] | None = None) -> list[str]:
        among = self._table.names if among is None else among
        return [name for name in among if names.plain(name) in known]

    def _text_candidates(self) -> list[str]:
        columns, profile = self._table.names, self._profile
        if exact := self._called({TEXT}):
            return exact
        if len(columns) == 1:
            return columns
        labels = self._called(names.LABEL | names.CLASS)
        free = [n for n in columns if n not in labels and not _has(n, names.METADATA_WORDS)]
        prose = [name for name in free if profile(name).prose]
        prose = [name for name in prose if not profile(name).classes] or prose
        named = [
            name
            for name in self._called(names.TEXT)
            if name in prose or not (prose or profile(name).numbers)
        ]
        if named:
            longest = max(profile(name).mean_words for name in named)
            rivals = [n for n in prose if n not in self._called(names.TITLE) and n not in named]
            return named + [name for name in rivals if profile(name).mean_words > longest]
        # Texts of a word or two, such as names or search terms.
        filled = [name for name in free if profile(name).mostly_filled]
        wordy = [n for n in filled if not (profile(n).numbers or profile(n).dates)]
        varied = [name for name in wordy if not profile(name).classes]
        return prose or varied or [name for name in wordy if profile(name).mean_words >= 2]

    def _label_candidates(self, columns: Sequence[str]) -> list[str]:
        profile = self._profile
        if exact := self._called(names.LABEL, columns):
            return exact
        columns = [name for name in columns if not profile(name).unique]
        if general := self._called(names.CLASS, columns):
            return general
        filled = [name for name in columns if profile(name).mostly_filled]
        tasks = self._called(names.TASK, columns) or [
            name
            for name in filled
            if _has(name, names.LABEL_WORDS)
            and not _has(name, names.METADATA_WORDS - {"id", "index"})
            and profile(name).classes
        ]
        ratings = [
            name
            for name in self._called(names.RATING, filled)
            if len(profile(name).counts) <= _MOST_STARS
        ]
        if any(_has(name, names.SENTIMENT | {LABEL}) for name in tasks):
            return tasks  # made from the rating, as a rule
        unnamed = [n for n in filled if profile(n).classes and not _has(n, names.METADATA_WORDS)]
        return tasks + ratings or unnamed

    def _ask(self, role: str, candidates: Sequence[str]) -> DataError:
        file = self._table.file
        if not candidates:
            return DataError(
                f"{file} has no column that looks like text. Name it with --text, and the labels "
                "with --label.",
                *self._described(self._table.names),
            )
        joining = [f"To join two: {_flags(role, candidates[:2])}"] if role == "text" else []
        other = "label" if role == "text" else "text"
        return DataError(
            f"{file}: more than one column could be the {role}. Choose with --{role}; "
            f"--{other} names the {other} column.",
            *self._described(candidates),
            *joining,
        )

    def _described(self, columns: Sequence[str], most: int = 30) -> list[str]:
        lines = []
        for name in columns[:most]:
            values = dict.fromkeys(as_text(row.get(name)) for row in self._sample[:50])
            lines.append(f"{listed([name])}: {listed([v for v in values if v][:2]) or 'empty'}")
        return lines + [f"and {len(columns) - most:,} more"] * (len(columns) > most)


def _has(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(names.words(name))


def _flags(role: str, columns: Sequence[str]) -> str:
    return " ".join(f"--{role} {shlex.quote(name)}" for name in columns)
