"""From what the user typed to files."""

import difflib
import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from reviewflow.corpus.discovery.layouts import Layout, layout_of
from reviewflow.corpus.discovery.partitions import is_partitioned_by_content
from reviewflow.corpus.formats.keras_npz import word_index_beside
from reviewflow.corpus.formats.streams import File, explaining_failures
from reviewflow.errors import DataError
from reviewflow.workspace import StrPath, Workspace

_NOT_DATA = re.compile(
    r"""\.|~\$|__MACOSX$|_(SUCCESS|temporary|metadata|common_metadata)$|LICEN[CS]E(\.|$)
    |_(committed|started)_|reviewflow\.toml$
    |(?i:readme|thumbs\.db$|desktop\.ini$|dataset_infos?\.json$|.*word_index\.json$)
    |(?i:.*(~|\.(tmp|temp|part|partial|crdownload|filepart|swp|bak|crc))$)""",
    re.VERBOSE,
)


def is_data(name: str) -> bool:
    """False for hidden, temporary and README files, and for folders so named."""
    return not _NOT_DATA.match(name)


def resolve_sources(sources: Sequence[StrPath], downloads: Path | None = None) -> list[Path]:
    """Files and folders in the order given, each once, with globs expanded and URLs fetched."""
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths: dict[Path, Path] = {}
    for source in (os.fspath(source) for source in given):
        with explaining_failures(source):
            for path in _resolve(source, downloads):
                paths.setdefault(path.resolve(), path)
    if not paths:
        raise DataError("No data was given. Name a file, a folder, a glob or a URL.")
    return list(paths.values())


def _resolve(source: str, downloads: Path | None) -> list[Path]:
    if re.match("https?://", source, re.IGNORECASE):
        from reviewflow.corpus.discovery.download import download  # requests is slow to import

        return [download(source, downloads)]
    if scheme := re.match(r"\w{2,}://", source):
        raise DataError(f"Cannot read {scheme[0]} addresses. Give a local copy, or an http(s) URL.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises for an unknown user
    if source and path.exists():
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True) if source else [])  # noqa: PTH207
    found = {match for match in matches if is_data(match.name)}
    if found:
        # `**` matches a folder and also what is in it, which must not be read twice.
        return sorted(match for match in found if found.isdisjoint(match.parents))
    beside = [child.name for child in path.parent.iterdir()] if path.parent.is_dir() else []
    near = difflib.get_close_matches(path.name, beside[:5000], 1, 0.8)
    advice = f"Did you mean {path.with_name(near[0])}?" if near else "Check the path."
    raise DataError(f"There is no file or folder {source or repr(source)}. {advice}")


def _walk(
    folder: Path, parts: tuple[str, ...] = (), above: frozenset[Path] = frozenset()
) -> Iterator[tuple[str, ...]]:
    real = folder.resolve()
    if real in above or (parts and Workspace(folder).marker.is_file()):  # a loop, or our own files
        return
    with explaining_failures(str(folder)), os.scandir(folder) as scan:
        entries = sorted((entry for entry in scan if is_data(entry.name)), key=lambda e: e.name)
    for entry in entries:
        if entry.is_dir():
            yield from _walk(folder / entry.name, (*parts, entry.name), above | {real})
        elif entry.is_file():
            yield (*parts, entry.name)


def data_files(path: Path) -> list[Path]:
    """The files under a path, sorted. Hidden, temporary and README files are left out."""
    return [path.joinpath(*parts) for parts in _walk(path)] if path.is_dir() else [path]


def files_read(path: Path) -> list[Path]:
    """`data_files`, and the word indexes that are read along with them."""
    files = data_files(path)
    indexes = (word_index_beside(str(file)) for file in files if file.suffix == ".npz")
    return [*files, *filter(Path.is_file, indexes)]


def files_under(path: Path, prefix: tuple[str, ...] = ()) -> list[File]:
    """`data_files`, ready to open. Their `parts` start with `prefix`."""
    if not path.is_dir():
        return [File.on_disk(path, prefix)]
    return [File.on_disk("/".join((str(path), *parts)), prefix + parts) for parts in _walk(path)]


def is_one_dataset(folder: Path) -> bool:
    """Whether a folder must be read whole: it has a folder or file per class, or train and test.

    False for a folder of tables, or of dated or numbered subfolders: those are spans.
    """
    files = files_under(folder)
    return layout_of(files) is not Layout.SEPARATE or is_partitioned_by_content(files)


def files_together(paths: Sequence[Path]) -> list[File] | None:
    """The files of several paths that only make sense together, as `pos.txt neg.txt` do."""
    if len(paths) < 2 or not all(path.is_file() or path.is_dir() for path in paths):
        return None
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - links keep their names
    depth = len(Path(os.path.commonpath(whole)).parts)
    files = [
        file
        for path, absolute in zip(paths, whole, strict=True)
        for file in files_under(path, absolute.parts[depth:])
    ]
    if layout_of(files) in (Layout.SEPARATE, Layout.PARTS):
        return None
    return sorted(files, key=lambda file: file.parts)
