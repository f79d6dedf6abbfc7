"""Which columns could be the label, when the user has named none."""

from collections.abc import Callable, Sequence
from functools import cache

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.table import Table
from reviewflow.features import LABEL

_MOST_STARS = 21  # 0 to 10, in halves
_ROWS_TO_TELL = 20


class LabelChoice:
    def __init__(
        self, table: Table, columns: Sequence[str], profile: Callable[[str], Profile]
    ) -> None:
        """A model's own answers are never among the candidates."""
        self._table, self._profile = table, profile
        self._columns = [name for name in columns if not names.is_answer(name)]
        self._all_sampled = cache(table.is_all_sampled)
        self._scored = len(self._columns) < len(columns)

    def candidates(self) -> list[list[str]]:
        """Each is one column, or a 0/1 column for each of several tags."""
        if sure := self._table.annotated or names.called(names.LABEL, self._columns):
            return [[name] for name in sure]
        flags = [name for name in self._columns if self._is_flag(name)]
        for group in names.TAG_GROUPS:
            if len(members := [name for name in flags if name.startswith(group)]) > 1:
                return [members]
        columns = [name for name in self._columns if not self._profile(name).unique]
        if general := names.called(names.CLASS, columns):
            constant = all(map(self._is_constant, general))
            rivals = names.called(names.TASK, columns) if constant else []
            return [[name] for name in general + rivals]
        found = self._by_name_or_values(columns)
        if self._are_tags(flags, found):
            return [flags]
        return [[name] for name in self._without_constants(found, columns)]

    def _by_name_or_values(self, columns: list[str]) -> list[str]:
        profile = self._profile
        filled = [name for name in columns if profile(name).mostly_filled]
        tasks = names.called(names.TASK, columns) or [
            name
            for name in filled
            if names.has(name, names.LABEL_WORDS)
            and not names.has(name, names.METADATA_WORDS - {"id", "index"})
            and (profile(name).classes or (names.ends_as_label(name) and profile(name).repeats))
        ]
        if any(names.has(name, names.SENTIMENT | {LABEL}) for name in tasks):
            return tasks  # made from the rating, as a rule
        ratings = [
            name
            for name in names.called(names.RATING - ({"score"} if self._scored else set()), filled)
            if len(profile(name).counts) <= _MOST_STARS
        ]
        if tasks:
            return tasks + ratings
        unnamed = [] if self._scored else [n for n in self._unnamed(columns) if profile(n).classes]
        tags = [name for name in names.called(names.TAGS, self._columns) if profile(name).values]
        return list(dict.fromkeys([*tags, *(ratings or unnamed)]))

    def _unnamed(self, columns: list[str]) -> list[str]:
        return [
            name
            for name in columns
            if self._profile(name).mostly_filled and not names.has(name, names.METADATA_WORDS)
        ]

    def _is_flag(self, name: str) -> bool:
        profile = self._profile(name)
        always_set = profile.ones == profile.rows and self._is_constant(name)
        return (
            bool(profile.values)
            and profile.flags
            and not (always_set or names.has(name, names.ID_WORDS))
        )

    def _are_tags(self, flags: list[str], found: list[str]) -> bool:
        others = set(found) - set(flags)
        found = [name for name in found if name not in others]
        if len(flags) < 2 or self._scored or not all(map(self._is_constant, others)):
            return False
        if not any(self._profile(name).ones for name in flags):
            return False
        if len(found) != 1:
            return True
        # Among several others, a column called `spam` is one tag of many. One called `class` isn't.
        return len(flags) > 2 and not names.has(found[0], names.LABEL_WORDS)

    def _is_constant(self, name: str) -> bool:
        """In all the data: the first rows of a sorted one have a single class too."""
        profile = self._profile(name)
        return (
            len(profile.counts) == 1
            and len(profile.values) >= _ROWS_TO_TELL
            and name not in self._table.partitions
            and self._all_sampled()
        )

    def _without_constants(self, found: list[str], columns: list[str]) -> list[str]:
        profile = self._profile
        if any(len(profile(name).counts) > 1 for name in found):
            return [name for name in found if not self._is_constant(name)]
        if any(name in self._table.partitions for name in found):
            return found
        if not found or any(names.has(name, names.SENTIMENT) for name in found):
            return found
        rivals = [
            name
            for name in self._unnamed(columns)
            if profile(name).repeats and len(profile(name).counts) > 1
        ]
        # A file can hold one class of many, so a column that is named like a label stays in.
        named = [n for n in found if names.plain(n) in names.TASK or not self._is_constant(n)]
        return named + rivals if rivals else found
