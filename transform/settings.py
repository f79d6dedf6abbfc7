"""How text becomes ids."""

from typing import Literal

from pydantic import Field, field_validator

from reviewflow.section import Section

Family = Literal["evidence", "classic"]
End = Literal["start", "end"]


class TextSettings(Section):
    vocabulary_size: int = Field(default=20_000, ge=3, le=5_000_000)
    """How many ids there are, counting 0 for padding and 1 for unknown words."""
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


class FeatureSettings(Section):
    """All that `preprocessing_fn` depends on. A change to anything else leaves Transform cached."""

    family: Family
    text: TextSettings
    classes: list[str]
