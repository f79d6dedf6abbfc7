"""Every kind of label."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from reviewflow.features import LabelKind
from reviewflow.model_card import ModelCard
from reviewflow.tasks.multiple import Tags
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.single import SingleLabel

AnyTask = Annotated[SingleLabel | Tags | Scale, Field(discriminator="kind")]


def new_task(
    kind: LabelKind,
    classes: Sequence[str],
    *,
    positive: str | None = None,
    values: Sequence[float] = (),
    median: bool = False,
) -> AnyTask:
    if kind == "multiple":
        return Tags(classes=list(classes))
    if kind == "ordered":
        return Scale(classes=list(classes), positive=positive, values=list(values), median=median)
    return SingleLabel(classes=list(classes), positive=positive)


def task_of(card: ModelCard) -> AnyTask:
    return new_task(
        card.kind,
        card.classes,
        positive=card.positive_label,
        values=card.values,
        median=card.median,
    )
