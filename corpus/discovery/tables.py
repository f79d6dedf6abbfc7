"""Every table in what the user gave, whether files, folders or archives."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import IO

from reviewflow.corpus.columns.finder import NoLabelsError
from reviewflow.corpus.discovery.archives import archive_files
from reviewflow.corpus.discovery.layouts import Layout, children, class_names, layout_of, unwrapped
from reviewflow.corpus.discovery.pairs import lists_labels, paired, pairs_among
from reviewflow.corpus.discovery.partitions import with_partitions
from reviewflow.corpus.discovery.sources import files_together, files_under, is_data
from reviewflow.corpus.formats.decoding import lines_of, open_text
from reviewflow.corpus.formats.detect import TABLE_SUFFIXES, Wanted, open_table, prose_lines
from reviewflow.corpus.formats.lines import read_plain_lines
from reviewflow.corpus.formats.parts import choose_part, has_parts
from reviewflow.corpus.formats.streams import (
    File,
    explaining_failures,
    size_of,
    unpacked,
)
from reviewflow.corpus.limits import MAX_TEXT_CHARACTERS
from reviewflow.corpus.table import Row, Table, Unreadable, counted, listed
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT

_UNSUP_FOLDER = "unsup"
_LONGEST_USUAL_DOCUMENT_BYTES = 64_000
_NOT_A_DOCUMENT = Unreadable("not a plain text file", "Move it out of the folder.")


class Tables:
    """Iterates over the tables of some paths. Read each before asking for the next."""

    def __init__(self, paths: Sequence[Path], wanted: Wanted) -> None:
        self._paths, self._wanted = paths, wanted
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Table]:
        for table in self._all():
            table.alone = [Path(table.file)] == list(self._paths)
            table.rows = _explained(table.file, table.rows)
            yield table
            self._note(table.file, table.notes)

    def _note(self, where: str, notes: list[str]) -> None:
        self.notes += [f"{where}: {note}." for note in notes]

    def _all(self) -> Iterator[Table]:
        if files := files_together(self._paths):
            yield from self._in_tree(listed([str(path) for path in self._paths], 2), files)
            return
        for path in self._paths:
            file = File.on_disk(path)
            if path.is_dir():
                yield from self._in_tree(file.name, files_under(path))
            else:
                yield from self._in_file(file)

    def _in_file(self, file: File, *, archived: bool = False) -> Iterator[Table]:
        with unpacked(file) as stream:
            members = archive_files(file.name, stream)
            if members is None:
                yield with_partitions(open_table(file, stream, self._wanted))
            elif archived:
                raise DataError(f"{file.name} is an archive in an archive. Unpack the outer one.")
            else:
                members = [member for member in members if all(map(is_data, member.parts))]
                yield from self._in_tree(file.name, members, archived=True)

    def _in_tree(self, name: str, files: list[File], *, archived: bool = False) -> Iterator[Table]:
        files = unwrapped(files)
        if not files:
            raise DataError(f"{name} holds no data files. Check the path.")
        groups, layout = children(files), layout_of(files, archived=archived)
        labelled = self._wanted.labelled
        if layout is Layout.CLASS_FOLDERS:
            yield self._documents(name, self._class_documents(name, files), classes=True)
        elif layout is Layout.PAIRS:
            yield from self._pairs(name, files)
        elif layout is Layout.CLASS_FILES and labelled:
            _require_texts_in_each(files)
            self._note(name, ["each file is a class, and each line a text"])
            yield from self._lines(files, class_names(files))
        elif layout in (Layout.CLASS_FILES, Layout.DOCUMENTS):
            if labelled:
                raise NoLabelsError(
                    f"{name} holds text files with no classes. Give a folder with a subfolder for "
                    "each class, or give this one as --unlabelled."
                )
            yield from self._unlabelled(name, files)
        else:
            for child in self._separate_children(name, groups, layout):
                if len(groups[child][0].parts) > 1:
                    yield from self._in_tree(f"{name}/{child}", groups[child], archived=archived)
                else:
                    for file in groups[child]:
                        yield from self._in_file(file, archived=archived)

    def _pairs(self, name: str, files: list[File]) -> Iterator[Table]:
        pairs = {texts.parts[0]: (texts, labels) for texts, labels in pairs_among(files)}
        chosen = [pairs[n] for n in choose_part(list(pairs), self._wanted.part, []) or pairs]
        if left := [file.parts[0] for file in files if not any(file in pair for pair in chosen)]:
            self._note(name, [f"did not read {listed(left, 6)}"])
        for texts, labels in chosen:
            with self._half_of_pair(texts) as text_table, self._half_of_pair(labels) as label_table:
                text_table.notes.append(f"each row has the label in that row of {labels.name}")
                yield paired(text_table, label_table) if self._wanted.labelled else text_table

    @contextmanager
    def _half_of_pair(self, file: File) -> Iterator[Table]:
        with unpacked(file) as stream:
            if file.suffix in TABLE_SUFFIXES:
                yield open_table(file, stream, self._wanted)
            else:
                yield self._plain_lines(file, stream)

    def _plain_lines(self, file: File, stream: IO[bytes], label: str | None = None) -> Table:
        notes: list[str] = []
        text = open_text(stream, self._wanted.data.encoding, notes)
        self._note(file.name, notes)
        return read_plain_lines(file.name, lines_of(text, file.name), label)

    def _separate_children(
        self, name: str, groups: dict[str, list[File]], layout: Layout
    ) -> list[str]:
        if layout is Layout.PARTS:
            notes: list[str] = []
            # Beside train/ and test/, a file such as urls_train.txt is no part.
            folders = [child for child, files in groups.items() if len(files[0].parts) > 1]
            parts = folders if has_parts(folders) else list(groups)
            chosen = choose_part(parts, self._wanted.part, notes)
            self._note(name, notes)
            return chosen
        if has_parts(list(groups)):
            self._note(name, ["its train and test files are all read. Name one to keep them apart"])
        # In pos/fold1/a.txt and site/pos/a.txt, nothing says which level is the class.
        nested = [
            child
            for child, files in groups.items()
            if not re.search(r"\d", child) and layout_of(unwrapped(files)) is Layout.CLASS_FOLDERS
        ]
        if len(nested) > 1 and self._wanted.labelled:
            raise DataError(
                f"{name} has two levels of folders, and either could be the classes. If the "
                f"folders within {listed(nested)} are, give each of those as data. Otherwise put "
                "each class's files directly in its folder."
            )
        return list(groups)

    def _class_documents(self, name: str, files: list[File]) -> list[File]:
        """The files of the class folders, or of aclImdb's unlabelled folder if that is wanted."""
        inside = [file for file in files if len(file.parts) > 1]
        unsup = [file for file in inside if file.parts[0] == _UNSUP_FOLDER]
        want_unsup = bool(unsup) and self._wanted.part == "unsup"
        chosen = [file for file in inside if (file.parts[0] == _UNSUP_FOLDER) == want_unsup]
        left = sorted({file.parts[0] for file in files} - {file.parts[0] for file in chosen})
        self._note(name, [f"did not read {listed(left, 6)}"] if left else [])
        return chosen

    def _unlabelled(self, name: str, files: list[File]) -> Iterator[Table]:
        sizes = []
        for file in files[:5]:
            with unpacked(file) as stream:
                sizes.append(size_of(stream))
        by_line = median(sizes) > _LONGEST_USUAL_DOCUMENT_BYTES
        self._note(name, [f"each {'line' if by_line else 'file'} is a text"])
        if by_line:
            yield from self._lines(files, [None] * len(files))
        else:
            yield self._documents(name, files, classes=False)

    def _lines(self, files: list[File], labels: Sequence[str | None]) -> Iterator[Table]:
        for file, label in zip(files, labels, strict=True):
            with unpacked(file) as stream:
                yield self._plain_lines(file, stream, label)

    def _documents(self, name: str, files: list[File], *, classes: bool) -> Table:
        def rows() -> Iterator[Row]:
            guessed: list[str] = []
            for number, file in enumerate(files, 1):
                if file.suffix in TABLE_SUFFIXES:
                    yield number, _NOT_A_DOCUMENT
                    continue
                with unpacked(file) as stream:
                    text = open_text(stream, self._wanted.data.encoding, guessed)
                    # Enough for the limit to be seen broken, and no more.
                    content = text.read(MAX_TEXT_CHARACTERS + 3)
                if len(content) <= MAX_TEXT_CHARACTERS + 2:
                    content = content.removesuffix("\n").removesuffix("\r")
                cells = {"file": "/".join(file.parts), TEXT: content}
                yield number, cells | {LABEL: file.parts[0]} if classes else cells
            if guessed:
                table.notes.append(
                    f"{counted(len(guessed), 'file')} not in Unicode, the first {guessed[0]}"
                )

        names = ["file", TEXT, LABEL] if classes else ["file", TEXT]
        table = Table(name, names, rows(), fixed=True, documents=[file.name for file in files])
        return table


def _require_texts_in_each(files: list[File]) -> None:
    """Raise DataError for what may be paired files under names that do not say so."""
    if len(files) == 2 and sum(listing := [lists_labels(file) for file in files]) == 1:
        labels, texts = files if listing[0] else files[::-1]
        if prose_lines(labels) == prose_lines(texts):
            raise DataError(
                f"{labels.name} is either the texts of one class, or the labels of the lines in "
                f"{texts.name}. For the first, save both as one table with a label column. For "
                "the second, call them labels.txt and text.txt."
            )


def _explained(file: str, rows: Iterator[Row]) -> Iterator[Row]:
    with explaining_failures(file):
        yield from rows
