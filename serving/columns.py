"""Which columns of a table a model reads, in the order in which it joins them."""

import json
import re
from pathlib import Path

from reviewflow.features import COLUMNS_SIGNATURE
from reviewflow.model_card import RELEASE_FILE, ModelCard
from reviewflow.serving import protos
from reviewflow.serving.protos import Message

METADATA_FIELD = "text_columns"
"""Our server's addition to `GetModelMetadata`. It holds a `BytesList`."""


def trained_columns(export: Path, card: ModelCard) -> list[str]:
    """A card lacks them if they were found unasked, or it is old. The release knows them then."""
    if card.text_columns or not (export / RELEASE_FILE).is_file():
        return card.text_columns
    release = json.loads((export / RELEASE_FILE).read_bytes())
    named = release.get("settings", {}).get("data", {}).get("text")
    found = release.get("text_column") or ""
    # A number is a place in a file without a header, and says nothing of another file.
    return named or ([found] if found and not found.isdigit() else [])


def served_columns(metadata: Message) -> list[str]:
    """From a `GetModelMetadataResponse`. A stock server shows only those that are joined."""
    if METADATA_FIELD in metadata.metadata:
        listed = protos.BytesList.FromString(metadata.metadata[METADATA_FIELD].value)
        return [name.decode() for name in listed.value]
    signatures = protos.SignatureDefMap.FromString(metadata.metadata["signature_def"].value)
    inputs = signatures.signature_def[COLUMNS_SIGNATURE].inputs
    # A signature's inputs have no order, but the export numbers their tensors.
    return sorted(inputs, key=lambda name: [*map(int, re.findall(r"\d+", inputs[name].name))])
