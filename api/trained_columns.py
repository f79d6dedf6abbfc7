"""Reads a new file by the columns that a model was trained on, and by no stand-in for them."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.finder import NoColumnError
from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import listed
from reviewflow.errors import DataError

Result = TypeVar("Result")


def read_as_trained(
    read: Callable[[DataSettings], Result], data: DataSettings, trained: DataSettings
) -> Result:
    """`trained` gives the columns that `data` does not name, if the file has them."""
    text, label = data.text or trained.text, data.label or trained.label
    try:
        return read(data.model_copy(update={"text": text, "label": label}))
    except NoColumnError as error:
        if not data.label and error.column in trained.label_columns:
            return read_as_trained(read, data, DataSettings(text=trained.text))
        if data.text or error.column not in text:
            raise
        # One column may go by another name. To guess at one of several would drop the rest.
        if len(text) == 1:
            return read_as_trained(read, data, DataSettings(label=trained.label))
        raise DataError(
            f"The model reads the columns {listed(text)}. If this file calls them otherwise, name "
            f"each with --text. {error}"
        ) from None


def require_models_labels(
    where: str,
    column: str,
    rows: Mapping[str, int],
    classes: Collection[str],
    *,
    asked_for: bool,
    was_trained_on: Callable[[str], bool],
) -> None:
    """Raise DataError unless `column`, whose values have these `rows`, labels what the model does.

    An unlabelled file often has some other column of a few values, such as a country or a flag.
    """
    known = sum(count for label, count in rows.items() if label in classes)
    sure = asked_for or names.plain(column) in names.LABEL | names.CORRECTIONS
    if not known:
        cause = "holds none of the model's classes"
    elif sure:
        return
    elif 2 * known < sum(rows.values()):
        cause = "mostly holds other values than the model's classes"
    elif Profile(rows).flags and not _is_named_as_label(column):
        cause = "could be a yes or no to any question"
    else:
        return
    if not (known and was_trained_on(column)):
        raise DataError(
            f"{where} may have no labels: the column {column!r} {cause}. Name the labels with "
            "--label, or rename them in labels.map. `predict` takes unlabelled texts.",
            f"The column has {listed(sorted(rows), 6)}",
            f"The model has {listed(list(classes), 6)}",
        )


def _is_named_as_label(column: str) -> bool:
    by_position = column.isdigit()
    return by_position or names.plain(column) in names.CLASS or names.has(column, names.LABEL_WORDS)
