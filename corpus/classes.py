"""The classes or tags of a corpus, gathered as its rows are read."""

from collections import Counter
from collections.abc import Collection

from reviewflow.corpus.columns.separators import find_joining
from reviewflow.corpus.labels import label_key, require_few_classes, tidy_label, unify_labels
from reviewflow.corpus.limits import MAX_CLASSES, MAX_LABEL_CHARACTERS
from reviewflow.corpus.settings import LabelSettings
from reviewflow.corpus.table import Unreadable, listed
from reviewflow.corpus.texts import UNDECODABLE, is_unicode
from reviewflow.errors import DataError, TaggedDataError
from reviewflow.tasks.tags import SEPARATOR

NO_LABEL = Unreadable("no label", "Label such rows, or give them apart as --unlabelled.")
DROPPED = Unreadable("dropped by labels.map", expected=True)
_LONG_LABEL = Unreadable(
    f"a label of more than {MAX_LABEL_CHARACTERS:,} characters", "Check --label."
)


def tagged(
    cause: str, advice: str, *excerpts: str, separator: str | None = None
) -> TaggedDataError:
    error = TaggedDataError(
        f"{cause}. To read them as tags, add --set labels.kind=multiple. {advice}", *excerpts
    )
    error.separator = separator
    return error


class Classes:
    """Gives each label its class, and counts them."""

    def __init__(self, settings: LabelSettings, known: Collection[str] = ()) -> None:
        """`known` are names that are not to be split into tags."""
        self._settings, self._known = settings, set(map(label_key, known))
        self._map = {label_key(label): name for label, name in settings.map.items()}
        self._spellings: dict[str, str | Unreadable] = {}
        self._written: dict[str, str] = {}
        self._classes: dict[str, str] = {}
        self.counts = Counter[str]()
        self.in_lists: set[str] = set()
        """Spellings that the file itself lists as tags. A comma in one is part of its name."""

    def spelling(self, written: str) -> str | Unreadable:
        """The label, mapped and tidied, or why it cannot be used."""
        if len(written) > MAX_LABEL_CHARACTERS:
            return _LONG_LABEL
        if written not in self._spellings:
            self._spellings[written] = self._mapped(written)
        return self._spellings[written]

    def spellings(self, written: list[str]) -> list[str] | Unreadable:
        """Each tag once, less those that are empty or dropped."""
        tags: dict[str, str] = {}
        for tag in map(self.spelling, written):
            if isinstance(tag, str):
                tags.setdefault(label_key(tag), tag)
            elif tag not in (NO_LABEL, DROPPED):
                return tag
        return list(tags.values())

    def _mapped(self, written: str) -> str | Unreadable:
        if not is_unicode(written):
            return UNDECODABLE
        written = written.replace(SEPARATOR, " ")
        if (name := self._map.get(label_key(written))) is not None:
            return name.strip() or DROPPED
        if label := tidy_label(written):
            self._written[written] = label
        return label or NO_LABEL

    def of(self, spellings: list[str], file: str) -> list[str]:
        """The classes of a batch. A class keeps the commonest spelling of its first batch."""
        counts = Counter(spellings)
        if new := {label: count for label, count in counts.items() if label not in self._classes}:
            self._classes |= unify_labels(new, known=list(self.counts))
        for spelling, count in counts.items():
            self.counts[self._classes[spelling]] += count
        if len(self.counts) > MAX_CLASSES:
            self.require_unjoined(file, only_if_certain=True)
            require_few_classes(list(self.counts), file)
        return [self._classes[spelling] for spelling in spellings]

    def require_unjoined(self, where: str, *, only_if_certain: bool = False) -> None:
        """Raise TaggedDataError if the classes are tags joined together, and DataError in doubt."""
        settings, has_tags = self._settings, self._settings.kind == "multiple"
        if (
            settings.kind in ("single", "ordered")
            or settings.separator
            or (has_tags and self.in_lists)
        ):
            return
        whole = {name for name in [*self._map.values(), *self.in_lists] if not name.isalnum()}
        whole |= {name for name in self.counts if label_key(name) in self._known}
        if not (joining := find_joining(sorted(self.counts.keys() - whole), has_tags=has_tags)):
            return
        separator, example = joining.separator, listed([joining.example])
        keep_whole = "If each cell is one class, add --set labels.kind=single."
        if joining.certain or has_tags:
            cause = f"{where} has several tags in a cell, joined by {separator!r}"
            raise tagged(cause, keep_whole, example, separator=separator)
        if not only_if_certain:
            raise DataError(
                f"{where}: cannot tell whether {separator!r} in a label is part of a class's name "
                f"or stands between tags. {keep_whole} If they are tags, add "
                "--set labels.kind=multiple.",
                example,
            )

    def notes(self) -> list[str]:
        spellings: dict[str, list[str]] = {}
        for written, label in self._written.items():
            if label in self._classes:
                spellings.setdefault(self._classes[label], []).append(written)
        notes = [
            f"The labels {listed(sorted(written))} are taken as one class, {listed([name])}."
            for name, written in sorted(spellings.items())
            if len(written) > 1
        ]
        if self._map and (unmapped := sorted(spellings.keys() - set(self._map.values()))):
            notes.append(f"labels.map does not mention {listed(unmapped)}: kept as written.")
        return notes
