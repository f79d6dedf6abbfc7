"""What a server needs of a loaded model."""

from typing import Protocol

import numpy as np

from reviewflow.serving.protos import Message
from reviewflow.serving.tensors import Tensors


class Runtime(Protocol):
    signatures: dict[str, Message]
    """`SignatureDef`s by name."""

    def run(
        self, feeds: Tensors, fetches: tuple[str, ...], timeout_seconds: float | None = None
    ) -> list[np.ndarray]:
        """The values of `fetches`. Thread-safe. Raises ServingError."""

    def cancel(self) -> None:
        """End the runs in progress, and refuse later ones."""

    def close(self) -> None:
        """Free the model. No run may be in progress."""
