"""Reads an encoder's weights from safetensors, under one set of names for every architecture."""

from collections import defaultdict
from pathlib import Path

import ml_dtypes  # noqa: F401  (it teaches NumPy bfloat16, in which some weights are stored)
import numpy as np
from safetensors import SafetensorError, safe_open

from reviewflow.errors import SettingsError
from reviewflow.models.pretrained.checkpoint import WEIGHTS_FILE, Architecture

EACH_LAYER = "layers/"
"""Begins the name of a weight whose first axis is the layer."""

# Our name for each part of a layer, then BERT's and DistilBERT's.
_PARTS = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "attended": ("attention.output.dense", "attention.out_lin"),
    "attended_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "inner": ("intermediate.dense", "ffn.lin1"),
    "outer": ("output.dense", "ffn.lin2"),
    "outer_norm": ("output.LayerNorm", "output_layer_norm"),
}


def read_weights(folder: Path, architecture: Architecture) -> dict[str, np.ndarray]:
    """Kernels are [inputs, outputs]. Raises SettingsError if the file is damaged or lacks one."""
    path = folder / WEIGHTS_FILE
    try:
        with safe_open(path, "numpy") as file:
            return _gather(_Stored(file), architecture)
    except SafetensorError as error:
        raise SettingsError(f"{path} cannot be read as safetensors: {error}.") from None
    except KeyError as error:
        raise SettingsError(f"{path} lacks the weight {error}.") from None


class _Stored:
    def __init__(self, file: safe_open) -> None:
        self._file, keys = file, file.keys()
        # A checkpoint with a task's head on top has a prefix, and old ones have other names.
        self.keys = {
            key.removeprefix("bert.")
            .removeprefix("distilbert.")
            .removeprefix("roberta.")
            .replace(".gamma", ".weight")
            .replace(".beta", ".bias"): key
            for key in keys
        }

    def get(self, name: str, dtype: type = np.float32) -> np.ndarray:
        return self._file.get_tensor(self.keys[name]).astype(dtype, copy=False)


def _gather(stored: _Stored, architecture: Architecture) -> dict[str, np.ndarray]:
    positions = stored.get("embeddings.position_embeddings.weight")[architecture.first_position :]
    if (segments := "embeddings.token_type_embeddings.weight") in stored.keys:
        positions = positions + stored.get(segments)[0]
    weights = {
        # Most of a multilingual encoder's size, and only ever looked up.
        "subwords": stored.get("embeddings.word_embeddings.weight", np.float16),
        "positions": positions,
        "norm/weight": stored.get("embeddings.LayerNorm.weight"),
        "norm/bias": stored.get("embeddings.LayerNorm.bias"),
    }
    distilled = architecture.kind == "distilbert"
    scale = np.float32((architecture.width // architecture.heads) ** -0.5)
    layers = defaultdict(list)
    for layer in range(architecture.layers):
        prefix = f"{'transformer' if distilled else 'encoder'}.layer.{layer}"
        for kind in ("weight", "bias"):
            parts = {
                ours: stored.get(f"{prefix}.{theirs[distilled]}.{kind}").T
                for ours, theirs in _PARTS.items()
            }
            together = [parts.pop("query") * scale, parts.pop("key"), parts.pop("value")]
            parts["attention"] = np.concatenate(together, axis=-1)
            for name, value in parts.items():
                layers[f"{EACH_LAYER}{name}/{kind}"].append(value)
    return weights | {name: np.stack(layers.pop(name)) for name in list(layers)}
