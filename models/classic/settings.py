"""The settings of the classic networks."""

from typing import Literal

from pydantic import Field, field_validator, model_validator

from reviewflow.models.common_settings import CommonModel, CommonText, CommonTraining, Rate, Widths

End = Literal["start", "end"]


class ClassicText(CommonText):
    skip_commonest: int = Field(default=0, ge=0)
    """Treat this many of the commonest words as unknown."""
    length: int = Field(default=300, ge=1, le=100_000)
    """The most tokens that are read of a text."""
    cut: End = "end"
    """Which end a longer text loses."""
    pad: End = "end"
    """Which end of a shorter text is padded. It makes no difference with `model.mask`."""
    punctuation: Literal["split", "delete"] = "split"
    """Whether ASCII punctuation ends a word (apostrophes aside) or is deleted from it."""
    keep: str | None = Field(default=None, min_length=1)
    """An RE2 pattern, such as `[a-z!?]`, of the characters to keep. Replaces `punctuation`."""

    @field_validator("keep")
    @classmethod
    def _is_a_pattern(cls, keep: str | None) -> str | None:
        if keep is not None:
            # Arrow has the same engine as TensorFlow, and loads far sooner.
            import pyarrow.compute as pc

            try:
                for pattern in (keep, f"({keep})"):
                    pc.match_substring_regex([""], pattern)
            except ValueError as error:
                raise ValueError(f"{error}. Give a pattern such as '[a-z0-9]'.") from None
        return keep


class ClassicModel(CommonModel):
    encoder: Literal["recurrent", "average", "multi_hot"] = "recurrent"
    """How a text becomes one vector: read in order, averaged, or as the set of its words."""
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
    dense: Widths = Field(default=[])
    """The width of each dense layer before the output."""
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    """Of the dense layers."""
    dropout: Rate = 0.0
    """Dropout after each dense layer."""
    l2: float = Field(default=0.0, ge=0)
    """The L2 penalty on the dense layers' weights, or on the output's if there are none."""

    @model_validator(mode="after")
    def _parts_fit(self) -> "ClassicModel":
        if self.vectors and self.encoder == "multi_hot":
            raise ValueError("the multi_hot encoder has no word vectors. Unset model.vectors.")
        if self.conv_filters and self.encoder != "recurrent":
            raise ValueError("conv_filters needs model.encoder = 'recurrent'.")
        return self


class ClassicTraining(CommonTraining):
    optimizer: Literal["adam", "rmsprop", "adagrad", "sgd"] = "adam"
    """The rule that updates the weights."""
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
