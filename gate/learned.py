"""What a model learned from, and so which rows it may be judged on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from reviewflow.corpus.copies import near_known
from reviewflow.corpus.near_copies import SKETCH_TYPE, from_column, sketches
from reviewflow.corpus.splits import text_keys
from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.features import FAMILIARITY, GROUP, JUDGED, KEY, LABEL, PROBABILITIES, SKETCH
from reviewflow.tasks.tags import count_tags

_COLUMNS = [KEY, LABEL, GROUP, SKETCH, PROBABILITIES, FAMILIARITY]


@dataclass(frozen=True)
class Learned:
    rows: pd.DataFrame
    """By key and label, with no text. A row that was cross-scored has those probabilities, and one
    that only a warm start's weights saw has no label. Older records lack the other columns."""

    @classmethod
    def stored(cls, rows: pd.DataFrame) -> "Learned":
        return cls(rows.assign(**{name: None for name in _COLUMNS if name not in rows}))

    @classmethod
    def of(cls, fitted: pd.DataFrame, crossed: CrossedAnswers | None) -> "Learned":
        scored = dict(zip(crossed.keys, crossed.probabilities, strict=True)) if crossed else {}
        found = fitted[KEY].map(scored.get).where(fitted[JUDGED], None) if scored else None
        familiar = crossed.familiarity_by_key() if crossed else {}
        fitted = fitted.assign(**{FAMILIARITY: fitted[KEY].map(familiar)})
        rows = fitted.assign(**{PROBABILITIES: found, GROUP: fitted[GROUP].astype("Int64")})
        rows = rows.sort_values(JUDGED, ascending=False, kind="stable")
        return cls(rows.drop_duplicates([KEY, LABEL])[_COLUMNS])

    def inheriting(self, base: "Learned", *, in_folds: bool) -> "Learned":
        """After a warm start. `in_folds` if the cross-scoring fits had it too."""
        rows, old = self.rows, base.rows
        if in_folds:
            tainted = base.holds(rows[KEY], rows[GROUP], _sketches_of(rows), rows[LABEL])
            rows = rows.assign(**{PROBABILITIES: rows[PROBABILITIES].where(~tainted, None)})
        old = old[~old[KEY].isin(rows[KEY])].assign(**{LABEL: None, PROBABILITIES: None})
        return Learned(pd.concat([rows, old.astype({GROUP: "Int64"})]))

    def answering(self, keys: pd.Series, probabilities: np.ndarray) -> "Learned":
        """With an earlier model's answers for rows that were picked as its mistakes.

        Should the batch that they came from arrive, leaving them out would leave only the rows that
        this line of models gets right, and no candidate could match that.
        """
        given = dict(zip(keys, probabilities, strict=True))
        pairs = zip(self.rows[KEY], self.rows[PROBABILITIES], strict=True)
        found = [had if isinstance(had, np.ndarray) else given.get(key) for key, had in pairs]
        return Learned(self.rows.assign(**{PROBABILITIES: pd.Series(found, dtype=object).values}))

    @property
    def classes(self) -> set[str]:
        return set(count_tags(self.rows[LABEL].dropna()))

    def crossed(self, keys: pd.Series) -> pd.Series:
        """Each text's probabilities from a fit that left it out, or None."""
        scored = self.rows[self.rows[PROBABILITIES].notna()]
        by_key = dict(zip(scored[KEY], scored[PROBABILITIES], strict=True))
        return pd.Series([by_key.get(key) for key in keys], keys.index, object)

    def answers(self, keys: pd.Series, prefix: str = "") -> dict[str, pd.Series]:
        """As columns: the `crossed` probabilities, and the familiarity that goes with them."""
        by_key = self.rows.drop_duplicates(KEY).set_index(KEY)[FAMILIARITY].astype(float)
        return {prefix + PROBABILITIES: self.crossed(keys), prefix + FAMILIARITY: keys.map(by_key)}

    def knows(self, texts: pd.Series, groups: pd.Series, labels: pd.Series) -> np.ndarray:
        """Whether the export learned from each text, a near copy of it, or a row of its group."""
        parts = [sketches(texts[at : at + 2_000]) for at in range(0, len(texts) + 1, 2_000)]
        return self.holds(keys_of(texts), groups, np.concatenate(parts), labels)

    def holds(
        self, keys: pd.Series, groups: pd.Series, found: np.ndarray, labels: pd.Series
    ) -> np.ndarray:
        sketched = self.rows[self.rows[SKETCH].notna()]
        classes = pd.factorize(np.r_[sketched[LABEL], labels])[0] + 1
        theirs, ours = np.split(classes, [len(sketched)])
        same = keys.isin(self.rows[KEY]) | groups.isin(self.rows[GROUP].dropna())
        return same.to_numpy(bool) | near_known(found, ours, _sketches_of(sketched), theirs)


def keys_of(texts: pd.Series) -> pd.Series:
    return pd.Series(text_keys(pa.array(texts, pa.large_string())), texts.index)


def _sketches_of(rows: pd.DataFrame) -> np.ndarray:
    return from_column(pa.array(rows[SKETCH].tolist(), SKETCH_TYPE))
