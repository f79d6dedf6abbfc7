"""The settings of the pretrained member."""

from pathlib import Path

from pydantic import Field, field_validator

from reviewflow.section import Section

AUTO, NONE = "auto", "none"


class PretrainedModel(Section):
    pretrained: str = Field(default=AUTO, min_length=1)
    """The default model's pretrained encoder: `auto`, `none`, a Hugging Face id or a folder."""
    thorough: bool = False
    """`auto` adds a larger encoder, or shows the usual one more rows. It costs more to serve."""

    @field_validator("pretrained")
    @classmethod
    def _from_any_folder(cls, name: str) -> str:
        """Later runs continue these settings, perhaps from elsewhere."""
        if name.lower() in (AUTO, NONE):
            return name.lower()
        folder = Path(name).expanduser()
        return str(folder.resolve()) if folder.is_dir() else name

    @property
    def pretrained_folder(self) -> Path | None:
        return folder if (folder := Path(self.pretrained)).is_absolute() else None
