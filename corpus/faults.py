"""The rows of a table that cannot be used, and whether there are too many."""

from collections import Counter

from reviewflow.corpus.summary import Skip
from reviewflow.corpus.table import Table, Unreadable
from reviewflow.corpus.texts import refusal
from reviewflow.errors import DataError


class Faults:
    def __init__(self, table: Table, max_share: float) -> None:
        self._table, self._max_share = table, max_share
        self._counts = Counter[Unreadable]()
        self._first: dict[Unreadable, int] = {}
        self.rows = 0
        """All that were read, sound or not."""

    def add(self, number: int, fault: Unreadable) -> None:
        self._counts[fault] += 1
        self._first.setdefault(fault, number)

    def count(self, *faults: Unreadable) -> int:
        return sum(self._counts[fault] for fault in faults)

    def first_place(self, *faults: Unreadable) -> tuple[str, int]:
        return self._table.place(min(self._first[f] for f in faults if f in self._first))

    def are_many(self, *faults: Unreadable) -> bool:
        """One is allowed however small the table, unless it is the only row or the share is 0."""
        allowed = max(self._max_share * self.rows, 1 if self._max_share else 0)
        return self.count(*faults) > allowed or 0 < self.count(*faults) == self.rows

    def require_few(self) -> None:
        faults = [fault for fault, _ in self._counts.most_common() if not fault.expected]
        if self.are_many(*faults):
            lines = "".join(
                f"\n  {refusal(self._table, self._first[fault], fault)} "
                f"({self._counts[fault]:,} like this)"
                for fault in faults
            )
            raise DataError(
                f"{self._table.file}: {self.count(*faults):,} of {self.rows:,} rows cannot be "
                f"used. Mend them, or raise data.max_skipped_share from {self._max_share:g} to go "
                f"on without them.{lines}"
            )

    def skips(self) -> list[Skip]:
        places = {fault: self.first_place(fault) for fault in self._counts}
        return [
            Skip(reason=fault.reason, count=self._counts[fault], file=file, row=row)
            for fault, (file, row) in places.items()
        ]
