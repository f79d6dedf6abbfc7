"""Where things are in a workspace."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewflow.atomic import drafting
from reviewflow.errors import InputError
from reviewflow.features import DEFAULT_MODEL_NAME

FORMAT_VERSION = 3
DEFAULT_WORKSPACE = Path("workspace")
SPAN_SUMMARY_FILE = "summary.json"

StrPath = str | os.PathLike[str]


def versions_in(base: Path) -> list[int]:
    """The version folders of one model, lowest first."""
    names = (child.name for child in base.iterdir() if child.is_dir()) if base.is_dir() else ()
    return sorted(int(name) for name in names if name.isascii() and name.isdigit())


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: StrPath) -> "Workspace":
        """An existing workspace. Raises InputError if there is none, or it is too new."""
        workspace = cls(Path(root).resolve())
        if not workspace.marker.is_file():
            raise InputError(
                f"There is no workspace at {root}. Make one with `reviewflow run DATA`, "
                "or name another with --workspace."
            )
        if (found := workspace.format) > FORMAT_VERSION:
            raise InputError(
                f"The workspace at {root} has format {found}, and this reviewflow reads up to "
                f"{FORMAT_VERSION}. Upgrade reviewflow."
            )
        return workspace

    @classmethod
    def holding(cls, base: Path) -> "Workspace | None":
        """The workspace that has `base` as a model's folder of versions, if there is one."""
        workspace = cls(base.parent.parent.resolve())
        with suppress(PermissionError):
            if base.parent.name == workspace.serving.name and workspace.marker.is_file():
                return workspace
        return None

    @classmethod
    def create(
        cls, root: StrPath, metadata_url: str | None = None, artifacts_url: str | None = None
    ) -> "Workspace":
        """The workspace at `root`, made first if need be. Its two URLs are chosen once, here."""
        workspace = cls(Path(root).resolve())
        if set("*?[") & set(str(workspace.root)):
            raise InputError(
                f"TensorFlow reads *, ? and [ in a path as a pattern, so {workspace.root} can't "
                "be a workspace. Name another folder with --workspace."
            )
        if not workspace.marker.is_file():
            if taken := [path.name for path in workspace._own_folders() if path.exists()]:
                raise InputError(
                    f"{root} is not a workspace, and already holds {', '.join(taken)}. "
                    "Name a new folder with --workspace."
                )
            try:
                urls = {"metadata_url": metadata_url, "artifacts_url": artifacts_url}
                with drafting(workspace.marker) as draft:
                    draft.write_text(json.dumps({"format": FORMAT_VERSION, **urls}), "utf-8")
                if workspace.downloads.is_dir():
                    workspace.downloads.chmod(0o700)
            except OSError as error:
                raise InputError(f"Cannot make a workspace at {root}: {error.strerror}.") from None
        if metadata_url and metadata_url != cls.open(root).metadata_url:
            raise InputError(
                f"The workspace at {root} keeps its history in "
                f"{workspace.metadata_url or 'SQLite'}. Use a new workspace for {metadata_url}."
            )
        if artifacts_url and artifacts_url != workspace.artifacts_url:
            raise InputError(
                f"The workspace at {root} keeps its artifacts in "
                f"{workspace.artifacts_url or 'its own folder'}. "
                f"Use a new workspace for {artifacts_url}."
            )
        return cls.open(root)

    @property
    def metadata_url(self) -> str | None:
        return self._fact("metadata_url")

    @property
    def artifacts_url(self) -> str | None:
        """None where they are in the workspace's own folder, as in every workspace of format 1."""
        return self._fact("artifacts_url")

    @property
    def format(self) -> int:
        return self._fact("format")

    def record_format(self, number: int) -> None:
        facts = json.loads(self.marker.read_bytes()) | {"format": number}
        with drafting(self.marker, durable=True) as draft:
            draft.write_text(json.dumps(facts), "utf-8")

    def _fact(self, name: str) -> Any:
        return json.loads(self.marker.read_text(encoding="utf-8")).get(name)

    @property
    def marker(self) -> Path:
        return self.root / "workspace.json"

    @property
    def serving(self) -> Path:
        """Holds a folder of versions for each model name."""
        return self.root / "serving"

    @property
    def pipeline_root(self) -> Path:
        return self.root / "pipeline"

    @property
    def metadata(self) -> Path:
        return self.root / "metadata.sqlite"

    @property
    def spans(self) -> Path:
        """Rows as read from users' files, by content."""
        return self.root / "spans"

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def request_logs(self) -> Path:
        """Holds a folder for each model whose requests were logged."""
        return self.logs / "requests"

    @property
    def canaries(self) -> Path:
        """Holds a folder for each model that has had a canary."""
        return self.root / "canaries"

    def report(self, run: int) -> Path:
        return self.reports / f"run-{run}.html"

    def log(self, run: int) -> Path:
        return self.logs / f"run-{run}.log"

    @property
    def lock(self) -> Path:
        return self.root / "workspace.lock"

    @property
    def release_lock(self) -> Path:
        return self.root / "releases.lock"

    @property
    def text_folders(self) -> list[Path]:
        """Those that hold users' texts."""
        return [*self._own_folders(), self.downloads]

    def _own_folders(self) -> list[Path]:
        """Where old files get deleted, so they must not be the user's own."""
        return [self.pipeline_root, self.spans, self.reports, self.logs]

    def choose_model(self, name: str | None, *, to_change: bool = False) -> str:
        """`name`, or else the workspace's one model. To only read, the default name will do."""
        names = self.model_names() or sorted(p.name for p in self.pipeline_root.glob("*/"))
        if name is None and len(names) > 1 and (to_change or DEFAULT_MODEL_NAME not in names):
            raise InputError(f"Choose a model with --model: {', '.join(names)}.")
        return name or (names[0] if len(names) == 1 else DEFAULT_MODEL_NAME)

    def model_names(self) -> list[str]:
        folders = self.serving.iterdir() if self.serving.is_dir() else ()
        return sorted(folder.name for folder in folders if versions_in(folder))

    def live_version(self, name: str) -> int | None:
        return max(versions_in(self.serving / name), default=None)

    def export(self, name: str, version: int | None = None) -> Path:
        """The SavedModel of a version, by default the live one. Raises InputError if absent."""
        versions = versions_in(self.serving / name)
        if not versions:
            others = ", ".join(self.model_names())
            raise InputError(
                f"No model named {name!r} has been pushed to {self.root}. "
                + (f"It has: {others}." if others else "Train one with `reviewflow run DATA`.")
            )
        if version is not None and version not in versions:
            kept = ", ".join(map(str, versions))
            raise InputError(f"Model {name!r} has no version {version}. It has: {kept}.")
        return self.serving / name / str(versions[-1] if version is None else version)
