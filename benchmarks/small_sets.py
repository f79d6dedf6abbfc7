"""The small data sets, for both reviewflow and its peers. It needs only pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

SETS = ["imdb", "sst2", "trec", "agnews", "emotion", "clinc", "french", "chinese"]
GIVEN_UP = 0.05


def files_of(data: Path, name: str) -> tuple[Path, Path]:
    folder = data / name if "/" in name else data / "small" / name
    return folder / "train.csv.gz", folder / "test.csv.gz"


def read_rows(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def training_rows(file: Path, per_class: int | None, seed: int) -> pd.DataFrame:
    rows = read_rows(file)
    if per_class is None:
        return rows
    return rows.sample(frac=1, random_state=seed).groupby("label").head(per_class)


def caught(in_scope: np.ndarray, out_of_scope: np.ndarray) -> float:
    """The share of the latter below the score at which GIVEN_UP of the former are."""
    return float(np.mean(out_of_scope < np.quantile(in_scope, GIVEN_UP)))
