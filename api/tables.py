"""Tables in memory, saved as files so that they are read, checked and kept as any file is."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

from reviewflow.errors import DataError
from reviewflow.frames import Frame
from reviewflow.settings.schema import Settings, load_settings, with_overrides
from reviewflow.workspace import StrPath

if TYPE_CHECKING:
    import pyarrow as pa

Data: TypeAlias = Any
"""A file, folder, glob or URL; a table that `Frame` reads; or a list of any of those."""
_ROW_GROUP_ROWS = 10_000


@dataclass(frozen=True)
class Inputs:
    files: list[StrPath]
    tables: "list[pa.Table]"

    @classmethod
    def of(cls, data: Data) -> "Inputs":
        several = isinstance(data, list | tuple) and not Frame.of(data)
        inputs = cls([], [])
        for one in data if several else [] if data is None else [data]:
            if isinstance(one, str | os.PathLike):
                inputs.files.append(one)
            elif frame := Frame.of(one):
                inputs.tables.append(_as_arrow(frame))
            else:
                raise DataError(
                    f"Cannot read a {type(one).__name__}. Give a path, or a table with named "
                    "columns: a DataFrame, an Arrow table or a Hugging Face dataset."
                )
        return inputs

    def save(self, folder: Path) -> list[Path]:
        """Its tables as all that the folder holds, for their owner's eyes only.

        The same rows give the same bytes, and so the same span.
        """
        if not self.tables:
            return []
        import pyarrow.parquet as pq

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(0o700, parents=True)
        paths = []
        for number, table in enumerate(self.tables, 1):
            paths.append(folder / ("table.parquet" if number == 1 else f"table-{number}.parquet"))
            paths[-1].touch(0o600)
            # Unpacked, since the reader refuses a file that packs suspiciously well.
            options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
            pq.write_table(table, paths[-1], _ROW_GROUP_ROWS, **options)
        return paths


@contextmanager
def as_files(data: Data) -> Iterator[list[StrPath]]:
    """For reading once: the tables' files last as long as the block."""
    inputs = Inputs.of(data)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary, "tables")
        try:
            yield [*inputs.files, *inputs.save(folder)]
        except DataError as error:
            error.args = tuple(str(part).replace(f"{folder}{os.sep}", "") for part in error.args)
            raise


def with_columns(
    settings: Settings | None, text: str | Sequence[str] | None, label: str | Sequence[str] | None
) -> Settings:
    named: dict[str, Any] = {
        "data.text": text if text is None or isinstance(text, str | int) else list(text)
    }
    named = {key: name for key, name in {**named, "data.label": label}.items() if name is not None}
    settings = settings or load_settings()
    return with_overrides(settings, named) if named else settings


def _as_arrow(frame: Frame) -> "pa.Table":
    import pyarrow as pa

    columns = {name: _column(frame.values(name)) for name in frame.names}
    if len({len(column) for column in columns.values()}) > 1:
        raise DataError("The table's columns differ in length.")
    if not any(map(len, columns.values())):
        raise DataError("The table has no rows.")
    return pa.table(columns)


def _column(values: list[Any]) -> "pa.Array":
    """Typed if its values are of one type that a file can hold, and else as text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from reviewflow.corpus.table import as_text
    from reviewflow.corpus.texts import mended

    try:
        column = pa.array(values)
        pq.write_table(pa.table({"column": column[:1]}), pa.BufferOutputStream())
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return pa.array([None if v is None else mended(as_text(v)) for v in values], pa.string())
    return column
