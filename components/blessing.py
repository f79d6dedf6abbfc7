"""Blessing artifacts, in the form that TFX's own components read."""

import posixpath

from tfx.types import Artifact
from tfx.utils import io_utils


def record_blessing(blessing: Artifact, model: Artifact, blessed: bool, prefix: str = "") -> None:
    name = prefix + ("BLESSED" if blessed else "NOT_BLESSED")
    io_utils.write_string_file(posixpath.join(blessing.uri, name), "")
    blessing.set_int_custom_property("blessed", int(blessed))
    blessing.set_int_custom_property("current_model_id", model.id)
    blessing.set_string_custom_property("current_model", model.uri)


def blesses(blessing: Artifact, model: Artifact) -> bool:
    """Whether the blessing was given, and to this very model."""
    return (
        blessing.get_int_custom_property("blessed") == 1
        and blessing.get_string_custom_property("current_model") == model.uri
    )
