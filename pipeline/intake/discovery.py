"""Finds the spans in what the user named, puts them in order, and hashes them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from reviewflow.corpus.discovery.sources import data_files, files_read, is_one_dataset
from reviewflow.digests import digest_of, file_digest
from reviewflow.errors import DataError
from reviewflow.pipeline.intake.settling import stamp_of, trusted_stamp
from reviewflow.store.records import Span


def is_span_folder(path: Path) -> bool:
    return path.is_dir() and not is_one_dataset(path)


def find_spans(paths: Sequence[Path], known: Sequence[Span], workspace: Path) -> list[Span]:
    """Oldest first. Files named outright are one span, older than any in a folder."""
    folders = [path.resolve() for path in paths if is_span_folder(path)]
    outright = [path for path in paths if path.resolve() not in folders]
    entries = {
        (f"{folder.name}/" * (len(folders) > 1) + entry.name): entry
        for folder in dict.fromkeys(folders)
        for entry in _entries(folder, workspace)
    }
    spans = [outright_span(outright, known)] if outright else []
    for name in _in_order(entries, [span.name for span in known]):
        try:
            spans.append(_hashed(name, [entries[name]], str(entries[name].parent), known))
        except FileNotFoundError:
            continue  # Renamed or removed since the folder was listed.
    if not spans:
        raise DataError(f"There are no data files in {', '.join(map(str, paths))}.")
    return spans


def outright_span(paths: Sequence[Path], known: Sequence[Span], prefix: str = "") -> Span:
    name = prefix + paths[0].resolve().name + f" and {len(paths) - 1} more" * (len(paths) > 1)
    return _hashed(name, [path.absolute() for path in paths], None, known)


def _entries(folder: Path, workspace: Path) -> list[Path]:
    files = (path for path in data_files(folder) if not path.is_relative_to(workspace))
    return sorted({folder / path.relative_to(folder).parts[0] for path in files})


def _in_order(entries: dict[str, Path], known: Sequence[str]) -> list[str]:
    """By arrival, except that names which differ only in their numbers go by those numbers."""
    place = {name: index for index, name in enumerate(known)}
    arrived = sorted(
        entries, key=lambda name: (place.get(name, len(known)), entries[name].stat().st_mtime_ns)
    )

    def series(name: str) -> str:
        return re.sub(r"\.[^\d.][^.]*|[\d\W_]", "", name)

    members = defaultdict(list)
    for name in sorted(entries, key=lambda name: ([*map(int, re.findall(r"\d+", name))], name)):
        members[series(name)].append(name)
    return [members[series(name)].pop(0) for name in arrived]


def _hashed(name: str, paths: list[Path], folder: str | None, known: Sequence[Span]) -> Span:
    stamp = stamp_of(paths)
    same = next((span for span in known if span.stamp == stamp), None)
    try:
        files = same.files if same else {str(path): _content_digest(path) for path in paths}
    except PermissionError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from None
    # Among several files, the names can be the labels.
    named = [(Path(path).name, digest) for path, digest in files.items()]
    return Span(
        name=name,
        folder=folder,
        files=files,
        digest=named[0][1] if len(named) == 1 else digest_of(named),
        stamp=trusted_stamp(paths, stamp),
    )


def _content_digest(path: Path) -> str:
    files = files_read(path)
    if files == [path]:
        return file_digest(path)
    folder = path if path.is_dir() else path.parent
    return digest_of([(file.relative_to(folder), file_digest(file)) for file in files])


def is_unchanged(span: Span) -> bool:
    """Whether its files still hold what they held when it was found."""
    try:
        return _hashed(span.name, [*map(Path, span.files)], None, [span]).digest == span.digest
    except FileNotFoundError:
        return False
