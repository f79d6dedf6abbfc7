"""Tables in memory, whichever library made them. None of those libraries is imported."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from reviewflow.errors import DataError
from reviewflow.terminal import some_of


class Frame:
    """A pandas or polars DataFrame, an Arrow table, a Hugging Face dataset, a dict of columns or a
    list of records."""

    def __init__(self, table: Any, keys: Sequence[Any]) -> None:
        self._table = table
        self._keys = list(keys)
        self.names = [str(key) for key in keys]

    @classmethod
    def of(cls, given: Any) -> "Frame | None":
        """None for anything else, such as a path, a list of texts or a single column."""
        if _is(given, "datasets", "DatasetDict", "IterableDatasetDict"):
            raise DataError(
                f"This dataset has the splits {some_of(list(given))}. Give one of them, "
                f"as in dataset[{next(iter(given), 'train')!r}]."
            )
        if _is(given, "datasets", "IterableDataset"):
            raise DataError("This dataset is a stream. Load it without streaming=True.")
        if _is(given, "polars", "LazyFrame"):
            given = given.collect()
        if _is(given, "pandas", "DataFrame") or _is(given, "polars", "DataFrame"):
            return cls(given, list(given.columns))
        if _is(given, "pyarrow", "Table", "RecordBatch") or _is(given, "datasets", "Dataset"):
            return cls(given, given.column_names)
        if isinstance(given, Mapping):
            one_record = any(isinstance(value, str | bytes) for value in given.values())
            return cls([given] if one_record else given, list(given))
        if isinstance(given, list | tuple) and given and all(isinstance(r, Mapping) for r in given):
            return cls(given, list(dict.fromkeys(key for record in given for key in record)))
        return None

    def find(self, name: str) -> str | None:
        """The column with that name, whatever its case."""
        alike = [own for own in self.names if own.strip().casefold() == name.strip().casefold()]
        return name if name in self.names else alike[0] if len(alike) == 1 else None

    def values(self, name: str) -> list[Any]:
        """A column as plain values, with None for each that is missing."""
        if self.names.count(name) > 1:
            raise DataError(f"The table has more than one column named {name!r}. Rename one.")
        table, key = self._table, self._keys[self.names.index(name)]
        if isinstance(table, list | tuple):
            return values_of(record.get(key) for record in table)
        if not _is(table, "datasets", "Dataset"):
            return values_of(table[key])
        # As Arrow, so that nothing is decoded. Class labels are stored as numbers, -1 for none.
        values = values_of(table.with_format("arrow")[key])
        feature = table.features[key]
        classes = getattr(getattr(feature, "feature", feature), "names", None)
        return [_named(value, classes) for value in values] if classes else values


def values_of(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            column = getattr(column, method)()
            break
    return [value if type(value) is str else _plain(value) for value in column]


def index_of(given: Any) -> Any:
    """The row labels of a pandas DataFrame or Series, or None."""
    return given.index if _is(given, "pandas", "DataFrame", "Series") else None


def _plain(value: Any) -> Any:
    if _is(value, "numpy", "generic", "ndarray"):
        value = value.tolist()
    pandas = sys.modules.get("pandas")
    missing = pandas is not None and (value is pandas.NA or value is pandas.NaT)
    return None if missing or (isinstance(value, float) and value != value) else value


def _named(value: Any, classes: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(item, classes) for item in value]
    return None if value is None or value < 0 else classes[value]


def _is(value: Any, library: str, *kinds: str) -> bool:
    """A library that has not been imported cannot have made the value."""
    module = sys.modules.get(library)
    return any(isinstance(value, getattr(module, kind, ())) for kind in kinds)
