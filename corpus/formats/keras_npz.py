"""Keras's text datasets: word ids in an .npz, and a JSON index of the words."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from reviewflow.corpus.formats.parts import Part, choose_part
from reviewflow.corpus.formats.streams import size_of
from reviewflow.corpus.limits import require_sane_size
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import Row, Table, Unreadable, listed
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT

# What keras.datasets' load_data() adds: 1 starts a text, 2 is any rare word, and ids move up by 3.
_START, _RARE, _SHIFT = 1, 2, 3
_UNKNOWN_ID = Unreadable(
    "a word id that is not in the word index", "Give this dataset's own index as data.word_index."
)
_NOT_A_LABEL = Unreadable("a label that is not a number or a string", "Undo any one-hot encoding.")


def word_index_beside(npz: str) -> Path:
    return Path(f"{npz.rpartition('.')[0]}_word_index.json")


def is_npz(archive: zipfile.ZipFile) -> bool:
    return all(name.endswith(".npy") for name in archive.namelist())


def read_npz(file: str, stream: IO[bytes], data: DataSettings, part: Part) -> Table:
    size, archive = size_of(stream), zipfile.ZipFile(stream)
    notes: list[str] = []
    arrays = [name.removesuffix(".npy") for name in archive.namelist()]
    inputs = [name for name in arrays if name[:1] in "xX" and name[1:2] in ("", "_")]
    inputs = choose_part(inputs, part, notes) or inputs
    if len(inputs) != 1:
        raise DataError(
            f"{file} holds the arrays {listed(arrays)}. Save word ids as x and labels as y, "
            "or as x_train, y_train, x_test and y_test."
        )
    sequences = _array(file, archive, inputs[0])
    target = next((name for name in arrays if name.lower() == f"y{inputs[0][1:]}"), None)
    labels = _array(file, archive, target) if target else None
    if labels is not None and len(labels) != len(sequences):
        raise DataError(
            f"{file} has {len(sequences):,} texts and {len(labels):,} labels. Save one for each."
        )
    words = _words(file, data.word_index, sequences)

    def rows() -> Iterator[Row]:
        unpacked = 0
        for index, ids in enumerate(sequences):
            label = None if labels is None else labels[index]
            try:
                text = " ".join(filter(None, map(words.__getitem__, ids)))
            except (KeyError, TypeError):
                yield index + 1, _UNKNOWN_ID
                text = ""
            else:
                cells = {TEXT: text} if labels is None else {TEXT: text, LABEL: label}
                plain = isinstance(label, int | float | str | None)
                yield index + 1, cells if plain else _NOT_A_LABEL
            # A pickle can repeat one long list at no cost.
            unpacked += max(len(text), len(ids) if isinstance(ids, list) else 0)
            require_sane_size(file, packed=size, unpacked=unpacked)

    return Table(file, [TEXT] if labels is None else [TEXT, LABEL], rows(), notes, fixed=True)


def _array(file: str, archive: zipfile.ZipFile, name: str) -> list[Any]:
    from reviewflow.corpus.formats.npy import read_array  # numpy is slow to import

    try:
        with archive.open(f"{name}.npy") as member:
            return read_array(member)
    except ValueError as error:
        raise DataError(
            f"{file}: refused the array {name!r}. Only arrays and lists of numbers are read.",
            str(error),
        ) from None


def _words(file: str, word_index: Path | None, sequences: list[Any]) -> dict[int, str]:
    """Words by id. Ids that stand for no word give an empty string."""
    path = (word_index or word_index_beside(file)).expanduser()
    advice = "Give the JSON file of words and their ids with --set data.word_index=FILE."
    try:
        index = json.loads(path.read_bytes())
    except OSError as error:
        raise DataError(
            f"{file} needs its word index; {path}: {error.strerror}. {advice}"
        ) from None
    except (ValueError, RecursionError):
        index = None
    if not isinstance(index, dict) or not all(isinstance(rank, int) for rank in index.values()):
        raise DataError(f"{path} is not a word index. {advice}")
    if _is_shifted(sequences):
        return {0: "", _START: "", _RARE: ""} | {n + _SHIFT: word for word, n in index.items()}
    return {0: ""} | {rank: word for word, rank in index.items()}


def _is_shifted(sequences: list[Any]) -> bool:
    """Whether the ids were saved from load_data(): many texts start with 1, and none has 3."""
    first = [ids for ids in sequences[:1000] if isinstance(ids, list)]
    starts = sum(next(filter(None, ids), None) == _START for ids in first)
    return 2 * starts > len(first) and not any(_SHIFT in ids for ids in first)
