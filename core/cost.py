"""What it takes to score a text, estimated before any of the work is done.

The unit is a run: about 32 MB of memory, and at most about a quarter of a second of one core.
"""

import string
from dataclasses import dataclass

RUN_BYTES = 32e6
_RUN_FLOPS = 15e9

# Measured on the `evidence` family, which keeps a score for each token and class.
_TOKEN_BYTES, _TOKEN_CLASS_BYTES = 2000, 20
_PADDING_TOKENS = 32
_COPY_BYTES = 8
"""For each byte of a text, read or not."""
_WITHIN_WORDS = (string.ascii_letters + string.digits).encode()


@dataclass(frozen=True)
class Cost:
    """A model's profile, at its worst: a cascade counts as if every text reached the encoder."""

    bytes_read: int = 65_536
    """Of one text."""
    scores_each_token: bool = True
    """Whether its memory grows with tokens times classes."""
    encoder_flops_per_token: float = 0
    encoder_tokens: int = 0
    """The most that the encoder reads of one text."""
    explain_passes: float = 3
    """How many predictions an explanation is worth."""

    def tokens(self, text: bytes) -> int:
        """Within a factor of about two, for any tokenizer: what is not a letter ends a token."""
        return len(text[: self.bytes_read].translate(None, _WITHIN_WORDS)) + 1

    def memory_bytes(self, text: bytes, classes: int) -> float:
        token_bytes = _TOKEN_BYTES + _TOKEN_CLASS_BYTES * classes * self.scores_each_token
        return (self.tokens(text) + _PADDING_TOKENS) * token_bytes + len(text) * _COPY_BYTES

    def runs(self, text: bytes, classes: int) -> float:
        """The share of a run that predicting this text fills. It may be several."""
        share = self.memory_bytes(text, classes) / RUN_BYTES
        if self.encoder_tokens:
            # An encoder cuts a long word into pieces of a few letters.
            tokens = min(max(self.tokens(text), len(text) // 4) + 4, self.encoder_tokens)
            share += tokens * self.encoder_flops_per_token / _RUN_FLOPS
        return share
