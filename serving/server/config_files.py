"""TensorFlow Serving's config files, in protobuf text format."""

from pathlib import Path
from typing import Any

from google.protobuf import text_format

from reviewflow.errors import SettingsError
from reviewflow.serving import protos
from reviewflow.serving.protos import Message


def read_config(path: Path, message_class: Any) -> Message:
    """Raises SettingsError if the file is missing, malformed or has an unknown field."""
    try:
        return text_format.Parse(path.read_text(encoding="utf-8-sig"), message_class())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except (text_format.ParseError, UnicodeDecodeError) as error:
        # The parser quotes the line, which in an SSL config would put a private key in the log.
        secret = message_class is protos.SSLConfig
        where = f"line {error.GetLine()}" if isinstance(error, text_format.ParseError) else "UTF-8"
        raise SettingsError(
            f"Invalid protobuf file: '{path}'. Error parsing text-format "
            f"{message_class.DESCRIPTOR.full_name}: {where if secret else error}"
        ) from None
