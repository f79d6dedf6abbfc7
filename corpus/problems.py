"""What is worth a look in data that can be read."""

from reviewflow.corpus.findings import COMPARED_ROWS, CheckResult
from reviewflow.corpus.giveaways import giveaways
from reviewflow.corpus.labels import (
    FEW_ROWS_OF_A_CLASS,
    rare_classes,
)
from reviewflow.corpus.settings import LabelSettings
from reviewflow.corpus.strays import describe_strays, stray_labels
from reviewflow.corpus.table import counted, listed

_LOPSIDED_SHARE = 0.9
_NOTABLE_SHARE = 0.05
_MANY_NEAR_COPIES = 0.15


def label_warnings(counts: dict[str, int], labels: LabelSettings, *, tagged: bool) -> list[str]:
    strays = stray_labels(counts, labels.map.values())
    warnings = describe_strays(strays, counts, tagged=tagged)
    if rare := [name for name in rare_classes(counts) if name not in strays]:
        warnings.append(
            f"Rare, with fewer than {FEW_ROWS_OF_A_CLASS} rows: {listed(rare)}. A model will learn "
            "little of them. Add rows, or merge or drop them in labels.map."
        )
    return warnings


def giveaway_warnings(rows: list[tuple[int, str, str]]) -> list[str]:
    """For rows of a key, a text and a label."""
    found = giveaways([text for _, text, _ in rows], [label for _, _, label in rows])
    named = ", ".join(f"{one.token!r} for {one.label!r}" for one in found[:5])
    warning = (
        f"A token gives the label away: {named}. If new texts will not have it, take it out, or "
        "the model will score well here and fail on them."
    )
    return [warning] if found else []


def row_warnings(result: CheckResult) -> list[str]:
    warnings, rows = [], result.rows.kept
    if (near := result.duplicates.near / min(rows, COMPARED_ROWS)) > _MANY_NEAR_COPIES:
        warnings.append(
            f"{near:.0%} of the texts are near copies of another, as from a template. The gate "
            "counts each set once, so there is less to judge on than it seems."
        )
    if result.trainable and (result.majority_share or 0) >= _LOPSIDED_SHARE:
        warnings.append(
            f"One class has {result.majority_share:.0%} of the rows, so accuracy says little. "
            "Judge models by macro F1."
        )
    if result.empty_texts > _NOTABLE_SHARE * rows:
        warnings.append(f"{result.empty_texts / rows:.0%} of the texts are empty. Check --text.")
    if result.conflicts.rows > _NOTABLE_SHARE * rows:
        warnings.append(
            f"{result.conflicts.rows / rows:.0%} of the rows have a text that also occurs with "
            "another label, and no model can get all of those right. Check the labels."
        )
    if result.eval and result.eval.overlap:
        warnings.append(
            f"The training data has the text of {counted(result.eval.overlap, '--eval row')}. "
            "The gate leaves out those that a model trained on."
        )
    if result.eval and (unseen := result.eval.unseen_labels) and result.labels:
        warnings.append(
            f"The training data lacks the label of {counted(sum(unseen.values()), '--eval row')}: "
            f"{listed(list(unseen))}. No model trained on it can get them right."
        )
    return warnings
