"""What a set of files is: parts of a dataset, a folder or file per class, or just tables."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from reviewflow.corpus.discovery.pairs import pairs_among
from reviewflow.corpus.formats.detect import TABLE_SUFFIXES, prose_lines
from reviewflow.corpus.formats.parts import has_parts
from reviewflow.corpus.formats.streams import File

_DATED = re.compile(r"\d{4}\D?\d\d")
_SERIAL = re.compile(r"\d{3}|\d\D\d")
_FEW_FILES = 20
_PROBES = 3


class Layout(Enum):
    PARTS = auto()
    """train and test, as folders or files."""
    CLASS_FOLDERS = auto()
    """A folder per class, a text per file."""
    CLASS_FILES = auto()
    """A file per class, a text per line."""
    PAIRS = auto()
    """A file of texts beside a file of their labels."""
    DOCUMENTS = auto()
    """A text per file, and no classes."""
    SEPARATE = auto()
    """Each file or folder stands alone."""


def children(files: Sequence[File]) -> dict[str, list[File]]:
    """The files under each top-level name."""
    groups: dict[str, list[File]] = {}
    for file in files:
        groups.setdefault(file.parts[0], []).append(file)
    return groups


def unwrapped(files: Sequence[File]) -> list[File]:
    """The files, less the folders that hold them all."""
    files = list(files)
    while files and all(len(f.parts) > 1 and f.parts[0] == files[0].parts[0] for f in files):
        files = [File(file.name, file.parts[1:], file.open) for file in files]
    return files


def class_names(files: Sequence[File]) -> list[str]:
    """The class of each file: `pos` from pos.txt, and from polarity.pos beside polarity.neg."""
    names = [file.plain_name for file in files]
    if len({name.suffix.lower() for name in names}) > 1:
        if len({name.stem for name in names}) == 1:
            return [name.suffix[1:] for name in names]
        return [name.name.removesuffix(".txt") for name in names]
    return [name.stem for name in names]


def layout_of(files: Sequence[File], *, archived: bool = False) -> Layout:
    """Judged by names, and by the content of a few files.

    Only in an archive are train.csv and test.csv parts. On disk, they may be batches among others.
    """
    groups = children(files)
    folders = {name: group for name, group in groups.items() if len(group[0].parts) > 1}
    if pairs_among(files):
        return Layout.PAIRS
    # Classes can be called `training` and `test` too, but then there are others beside them.
    if len(folders) > 3 and _are_class_folders(folders):
        return Layout.CLASS_FOLDERS
    if has_parts(list(folders)) or (archived and has_parts(list(groups)) and not _prose(files)):
        return Layout.PARTS
    if folders:
        return Layout.CLASS_FOLDERS if _are_class_folders(folders) else Layout.SEPARATE
    if len(files) < 2 or not (lines := _prose(files)):
        return Layout.SEPARATE
    return Layout.CLASS_FILES if min(lines) > 1 and _named_as_classes(files) else Layout.DOCUMENTS


def _prose(files: Sequence[File]) -> list[int]:
    """The line counts of some of the files if they are prose, and nothing if they are tables."""
    candidates = [file for file in files if file.suffix not in TABLE_SUFFIXES]
    if len(candidates) < 0.9 * len(files):
        return []
    probed = candidates[:: max(len(candidates) // _PROBES, 1)]
    counts = [prose_lines(file) for file in probed]
    prose = [count for count in counts if count]
    return prose if len(prose) > counts.count(None) else []


def _named_as_classes(files: Sequence[File]) -> bool:
    numbered = _SERIAL if len(files) <= _FEW_FILES else re.compile(r"\d$")
    return not any(numbered.search(name) for name in class_names(files))


def _are_class_folders(folders: dict[str, list[File]]) -> bool:
    direct = [[file for file in group if len(file.parts) == 2] for group in folders.values()]
    if sum(map(bool, direct)) < 2 or any(_DATED.search(name) for name in folders):
        return False
    if pairs_among(unwrapped(direct[0])):
        return False
    if not _prose([file for group in direct for file in group]):
        return False
    # 1/neg.txt, 1/pos.txt, 2/neg.txt, 2/pos.txt are two batches of a file per class.
    return not (
        all(re.search(r"\d", name) for name in folders)
        and len({tuple(file.parts[1] for file in group) for group in direct}) == 1
        and not any(re.search(r"\d", file.parts[1]) for file in direct[0])
        and layout_of(unwrapped(direct[0])) is Layout.CLASS_FILES
    )
