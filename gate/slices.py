"""The slices on which a model is scored."""

import pandas as pd

from reviewflow.features import LENGTH, SLICE_PREFIX, SPAN

LENGTH_BANDS = ("0-19", "20-49", "50-149", "150-499", "500-999", "1000-2499", "2500+")
_MOST_VALUES = 200


def slice_columns(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Each row's value by column. Beyond a column's commonest values, it is null."""
    edges = [int(band.rstrip("+").partition("-")[0]) for band in LENGTH_BANDS]
    bands = pd.cut(rows[LENGTH], [*edges, float("inf")], right=False, labels=LENGTH_BANDS)
    columns = {LENGTH: bands.astype(object), SPAN: rows[SPAN]}
    columns |= {name: rows[name] for name in rows.columns if name.startswith(SLICE_PREFIX)}
    return {
        name: values.where(values.isin(values.value_counts().index[:_MOST_VALUES]), None)
        for name, values in columns.items()
    }


def slice_title(column: str) -> str:
    """The user's own name for a column, unless it would hide a built-in slice."""
    name = column.removeprefix(SLICE_PREFIX)
    return column if name in (LENGTH, SPAN) else name
