"""A text on each line: plain, or with its label as fastText, TREC and SST write it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from reviewflow.corpus.table import Cells, Row, Table, table_of_records
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT

LineParser = Callable[[str], Cells]

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")
_BETWEEN_MARKS = ",;|"
_NEXT_MARK = re.compile(rf"[{_BETWEEN_MARKS}]?__label__")
# Hyphens, dots, slashes and the like are too usual in the names of classes to raise a doubt.
_GLUE = rf"""{_BETWEEN_MARKS}:="“«：，"""
_GLUED_MARK = re.compile(
    rf"__label__(?P<label>[^\s{_GLUE}]+)(?P<glue>[{_GLUE}])(?!__label__)(?P<word>\S+)"
)
_TREC = re.compile(r"(?P<label>[A-Z]+):(?P<fine>[a-z]+) (?P<text>.*)")
_NUMBERED = re.compile(r"(?P<label>[+-]?\d{1,2})[ \xa0](?P<text>.*)")


def _fasttext(line: str) -> Cells:
    words = (word.rstrip(",:") for word in _FASTTEXT_LABEL.findall(line))
    labels = list(dict.fromkeys(label for word in words for label in _NEXT_MARK.split(word)))
    text = _FASTTEXT_LABEL.sub("", line).strip()
    return {TEXT: text, LABEL: labels[0] if len(labels) == 1 else labels or None}


def _matching(pattern: re.Pattern[str]) -> LineParser:
    return lambda line: match.groupdict() if (match := pattern.fullmatch(line)) else {TEXT: line}


def find_line_parser(head: list[str], *, declared: bool) -> LineParser | None:
    """The parser of the labels that the first lines carry, if they do.

    `declared` is whether the file's name says that it is CSV or TSV.
    """
    lines = [line.rstrip("\r\n") for line in head if line.strip()]
    if declared:
        return _fasttext if lines and re.match(r"__label__[^\s,;|]+ ", lines[0]) else None
    marked = [bool(_FASTTEXT_LABEL.search(line)) for line in lines]
    # A table with such labels in a column has its header first.
    if 2 * sum(marked) > len(lines) and (marked[0] or "\t" not in lines[0]):
        return _fasttext
    for pattern in (_TREC, _NUMBERED):
        labels = [match[LABEL] for line in lines if (match := pattern.fullmatch(line))]
        odd = max(0.02 * len(lines), len(lines) >= 20)
        regular = len(labels) >= max(len(lines) - odd, 2) and "\t" not in lines[0]
        if regular and (pattern is _TREC or 3 * len(set(labels)) <= len(labels)):
            return _matching(pattern)
    return None


def require_spaced_marks(file: str, head: list[str], *, whole_labels: bool) -> None:
    """Raise DataError for lines such as `__label__pos,The film`, which have two readings."""
    glued = {n: mark for n, line in enumerate(head, 1) if (mark := _GLUED_MARK.match(line))}
    partners = Counter(word for _, word in {mark.group("label", "word") for mark in glued.values()})
    uses = Counter(mark["word"] for mark in glued.values())

    def starts_the_text(mark: re.Match[str]) -> bool:
        """The second part of a name such as `DESC:manner` comes up again, with the same first."""
        word = mark["word"]
        opens_a_sentence = word[0].isupper() and not mark["label"][0].isupper()
        return opens_a_sentence or partners[word] > 1 or uses[word] == 1

    suspects = {
        number: mark
        for number, mark in glued.items()
        if mark["glue"] in _BETWEEN_MARKS or (not whole_labels and starts_the_text(mark))
    }
    labels = set(_FASTTEXT_LABEL.findall("".join(head)))
    usual = 2 * len(suspects) > sum(bool(line.strip()) for line in head)
    for number, mark in suspects.items():
        if usual or mark["label"] in labels:
            advice = "If it is part of the label, add --set labels.kind=single."
            if mark["glue"] in _BETWEEN_MARKS:
                advice = "Give each further label a __label__ of its own."
            raise DataError(
                f"{file}, row {number}: there is no space after the label, so the word after "
                f"{mark['glue']!r} could be more of the label or the start of the text. Put a "
                f"space after each label. {advice}"
            )


def read_labelled_lines(file: str, lines: Iterator[str], parse: LineParser) -> Table:
    rows = (
        (number, parse(line.rstrip("\r\n"))) for number, line in enumerate(lines, 1) if line.strip()
    )
    return replace(table_of_records(file, rows), fixed=True)


def read_plain_lines(file: str, lines: Iterator[str], label: str | None = None) -> Table:
    """With no `label`, blank lines between texts are rows too, so that answers stay in step."""

    def rows() -> Iterator[Row]:
        last = 0
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            text = line.rstrip("\r\n")
            if label is None:
                yield from ((blank, {TEXT: ""}) for blank in range(last + 1, number))
            yield number, {TEXT: text} if label is None else {TEXT: text, LABEL: label}
            last = number

    return Table(file, [TEXT] if label is None else [TEXT, LABEL], rows(), fixed=True)
