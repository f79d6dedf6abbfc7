"""Reads the files of one span into a staged folder, with the columns that the settings need."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from reviewflow.corpus.formats.parts import Part
from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.summary import ReadSummary
from reviewflow.examples.staging import staging
from reviewflow.settings.schema import Settings
from reviewflow.workspace import StrPath


@contextmanager
def staged_as(
    folder: Path,
    files: Sequence[StrPath],
    part: Part,
    settings: Settings,
    live_columns: Sequence[str] = (),
    known: Sequence[str] = (),
) -> Iterator[ReadSummary]:
    """`folder` appears, whole, if the block raises nothing."""
    labelled = part != "unsup"
    slices = settings.gate.slices if labelled else []
    group = settings.split.group if part == "train" else None
    corpus = read_corpus(
        files,
        settings.data,
        settings.labels,
        labelled=labelled,
        columns=list(dict.fromkeys([*slices, *filter(None, [group]), *live_columns])),
        part=part,
        known=known,
    )
    with staging(corpus, folder, slices=slices, group=group, live_columns=live_columns):
        yield corpus.summary
