"""Which columns hold the text and the label."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.label_cells import LabelColumns
from reviewflow.corpus.columns.label_choice import LabelChoice
from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.table import Table, as_text, listed
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT

_SURE_LABELS = names.LABEL | names.CLASS | names.TASK


class NoColumnError(DataError):
    """A table lacks a column that was asked for."""

    column: str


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
        if (name := self._matching(wanted)) is not None:
            return name
        if later := self._table.look_further(lambda name: names.plain(name) == names.plain(wanted)):
            return later[0]
        error = NoColumnError(
            f"{self._table.file} has no column {wanted!r}. Name one that it has.",
            *self._described(self._table.names),
        )
        error.column = wanted
        raise error

    def _matching(self, wanted: str) -> str | None:
        columns = self._table.names
        if wanted in columns:
            return wanted
        for fold in (
            lambda name: name.strip().casefold(),
            names.plain,
            lambda name: names.plain(name.removeprefix("data.")),
        ):
            if len(alike := [name for name in columns if fold(name) == fold(wanted)]) == 1:
                return alike[0]
        return {str(position): name for position, name in enumerate(columns, 1)}.get(wanted)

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

    def label(self, wanted: Sequence[str], texts: Sequence[str]) -> LabelColumns:
        table = self._table
        if table.fixed and LABEL in table.names:
            return LabelColumns([name for name in wanted if name in table.names] or [LABEL])
        asked = [] if table.fixed else [name for one in wanted for name in self._meant_by(one)]
        if both := [name for name in asked if name in texts]:
            raise DataError(
                f"{table.file}: {both[0]!r} cannot be both the text and the label. "
                "Name another column with --text or --label."
            )
        sheets = self._called(names.CORRECTIONS)
        if asked and asked != sheets:
            self._require_alike(asked)
            return self._together(list(dict.fromkeys(asked)))
        corrections = next((n for n in sheets if asked or self._profile(n).values), None)
        others = [name for name in table.names if name not in (*texts, *sheets)]
        found = LabelChoice(table, others, self._profile).candidates()
        if corrections:
            base = self._together(found[0] if len(found) == 1 else [])
            return replace(base, corrections=corrections)
        if not found:
            later = table.look_further(lambda n: n not in others and names.plain(n) in _SURE_LABELS)
            found = [[name] for name in later]
        if not found:
            answers = any(map(names.is_answer, others))
            raise NoLabelsError(
                f"{table.file} has no column that looks like labels"
                + ", only a model's answers" * answers
                + ". Name one with --label, or give the file as --unlabelled.",
                *self._described(table.names),
            )
        if len(found) > 1:
            raise self._ask("label", [name for columns in found for name in columns])
        return self._together(found[0])

    def _require_alike(self, columns: list[str]) -> None:
        """Beside a column of anything else, a tag's 0 and 1 would be read as two tags."""
        others = [name for name in columns if not self._profile(name).flags]
        if others and any(self._profile(name).ones for name in columns if name not in others):
            raise DataError(
                f"{self._table.file}: some of the label columns hold 0 or 1, and {listed(others)} "
                "holds other values. Repeat --label only for columns of one sort.",
                *self._described(columns),
            )

    def _meant_by(self, wanted: str) -> list[str]:
        """Also `cats` for `cats.POS` and `cats.NEG`, and `a + b` as a summary reports them."""
        if self._matching(wanted) is None:
            group = f"{wanted}.".casefold()
            if members := [n for n in self._table.names if n.casefold().startswith(group)]:
                return members
            if all(self._matching(name) for name in wanted.split(" + ")):
                return [self.named(name) for name in wanted.split(" + ")]
        return [self.named(wanted)]

    def _together(self, columns: list[str]) -> LabelColumns:
        group = "".join(columns[0].rpartition(".")[:2]) if len(columns) > 1 else ""
        whole = [name for name in self._table.names if name.startswith(group)] == columns
        return LabelColumns(columns, group if whole else "")

    def _called(self, known: Collection[str]) -> list[str]:
        return names.called(known, self._table.names)

    def _text_candidates(self) -> list[str]:
        columns, profile = self._table.names, self._profile
        if exact := self._called({TEXT}):
            return exact
        if len(columns) == 1:
            return columns
        labels = self._called(names.LABEL | names.CLASS)
        labels += [name for name in columns if names.ends_as_label(name) and profile(name).repeats]
        free = [n for n in columns if n not in labels and not names.has(n, names.METADATA_WORDS)]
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


def _flags(role: str, columns: Sequence[str]) -> str:
    return " ".join(f"--{role} {shlex.quote(name)}" for name in columns)
