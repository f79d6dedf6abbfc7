"""What the page is about."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewflow.serving.texts import Columns
from reviewflow.workspace import Workspace


@dataclass(frozen=True)
class Site:
    workspace: Workspace
    name: str
    data: list[Path]
    """Files of unlabelled texts. With none, logged requests are used."""
    text: Columns

    @property
    def where(self) -> dict[str, Any]:
        """The arguments by which each of the public functions finds the model."""
        return {"workspace": self.workspace.root, "model": self.name}

    @property
    def live_version(self) -> int | None:
        return self.workspace.live_version(self.name)

    @property
    def holds_texts(self) -> bool:
        """False after a purge."""
        return any(self.workspace.spans.glob("*/[!.]*"))
