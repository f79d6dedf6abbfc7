"""What the Trainer builds, and how it fits it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from reviewflow.errors import SettingsError
from reviewflow.section import Section
from reviewflow.transform.settings import Family, FeatureSettings, TextSettings

Width = Annotated[int, Field(ge=1, le=4096)]
Widths = Annotated[list[Width], BeforeValidator(lambda v: [v] if isinstance(v, int) else v)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class ModelSettings(Section):
    family: Family = "evidence"
    """`evidence` is the default model; `classic` is a network of the parts below."""
    vectors: Path | None = None
    """A file of pretrained word vectors, as GloVe or word2vec text. It sets their width."""
    freeze_vectors: bool = False
    """Keep the pretrained vectors as they are."""
    encoder: Literal["recurrent", "average", "multi_hot"] = "recurrent"
    """How a text becomes one vector: read in order, averaged, or as the set of its words."""
    embedding: Width = 32
    """The width of a word's vector."""
    embedding_dropout: Rate = 0.0
    """Dropout on the word vectors."""
    mask: bool = True
    """Skip padding. Otherwise it is read as a token, up to `text.length`."""
    conv_filters: int = Field(default=0, ge=0, le=4096)
    """Filters of a convolution and max-pooling before the recurrent layers; 0 for none."""
    conv_width: int = Field(default=5, ge=1, le=100)
    """How many tokens a filter spans."""
    conv_pool: int = Field(default=4, ge=1, le=100)
    """How many steps are pooled into one after the convolution."""
    cell: Literal["lstm", "gru", "simple_rnn"] = "lstm"
    """The kind of recurrent layer."""
    units: Widths = Field(default=[32], min_length=1)
    """The width of each recurrent layer: `[64, 64]` stacks two."""
    bidirectional: bool = False
    """Each recurrent layer also reads backwards."""
    dense: Widths = Field(default=[])
    """The width of each dense layer before the output."""
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    """Of the dense layers."""
    dropout: Rate = 0.0
    """Dropout after each dense layer."""
    l2: float = Field(default=0.0, ge=0)
    """The L2 penalty on the dense layers' weights, or on the output's if there are none."""
    members: int = Field(default=1, ge=1, le=16)
    """How many LSTMs the `evidence` family averages. Each adds to the cost of serving."""
    self_training: bool = False
    """The `evidence` family also learns from its own answers for the unlabelled texts."""

    @model_validator(mode="after")
    def _parts_fit(self) -> "ModelSettings":
        if self.freeze_vectors and not self.vectors:
            raise ValueError("freeze_vectors needs a file in model.vectors.")
        if self.vectors and self.encoder == "multi_hot":
            raise ValueError("the multi_hot encoder has no word vectors. Unset model.vectors.")
        if self.conv_filters and self.encoder != "recurrent":
            raise ValueError("conv_filters needs model.encoder = 'recurrent'.")
        return self

    def feature_settings(self, text: TextSettings, classes: list[str]) -> FeatureSettings:
        """The part of the settings that Transform depends on."""
        unpadded = text.model_copy(update={"pad": "end"})
        return FeatureSettings(family=self.family, text=unpadded, classes=classes)


class TrainingSettings(Section):
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same seed and data give the same model."""
    validation_share: float = Field(default=0.1, gt=0, le=0.5)
    """The share of rows that steers training without being fitted on."""
    warm_start: bool = False
    """Start from the live model's weights."""
    optimizer: Literal["adam", "rmsprop", "adagrad", "sgd"] = "adam"
    """The rule that updates the weights."""
    learning_rate: float | None = Field(default=None, gt=0)
    """Unset, the model's own choice."""
    epochs: int | None = Field(default=None, ge=1)
    """The most passes over the training rows. Unset, the model's own choice."""
    batch_size: int | None = Field(default=None, ge=1)
    """Rows in each step. Unset, the model's own choice."""
    min_batches: int = Field(default=1, ge=1)
    """With few rows, batches shrink until an epoch has this many."""
    early_stopping: int = Field(default=2, ge=0)
    """Stop after this many epochs without a better `monitor`, and keep the best. 0 never stops."""
    monitor: Literal["loss", "accuracy"] = "loss"
    """What early stopping watches on the validation rows."""
    refit: bool = False
    """Train again, on the validation rows too, for as many epochs as were kept."""
    balance_classes: bool = False
    """Weigh rows so that each class counts equally in the loss."""


_OF_EVIDENCE_ONLY = {"model.members", "model.self_training"}
_OF_BOTH_FAMILIES = {
    "text.vocabulary_size",
    *(f"model.{name}" for name in ("family", "vectors", "freeze_vectors", "embedding")),
    *(f"model.{name}" for name in ("units", "bidirectional")),
    *(f"training.{name}" for name in ("seed", "validation_share", "warm_start")),
    *(f"training.{name}" for name in ("learning_rate", "epochs", "batch_size")),
}


def check_family(text: TextSettings, model: ModelSettings, training: TrainingSettings) -> None:
    """Raise SettingsError for a changed setting that `model.family` would ignore."""
    sections = {"text": text, "model": model, "training": training}
    changed = {
        f"{name}.{key}"
        for name, section in sections.items()
        for key in section.model_dump(exclude_defaults=True)
    }
    if model.family == "classic":
        if ignored := sorted(changed & _OF_EVIDENCE_ONLY):
            raise SettingsError(f"{ignored[0]} is for the presets default and accurate only.")
        return
    ignored = sorted(changed - _OF_BOTH_FAMILIES - _OF_EVIDENCE_ONLY)
    if len(model.units) > 1:
        ignored.append("A list in model.units")
    if ignored:
        raise SettingsError(
            f"{ignored[0]} is for the classic networks, and the default model does not use it. "
            "Leave it out, or add a classic preset such as --preset lstm."
        )
