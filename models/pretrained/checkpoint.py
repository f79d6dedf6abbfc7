"""An encoder's files, in the layout of the Hugging Face hub. Nothing in them is run as code."""

import json
from dataclasses import dataclass
from pathlib import Path

from reviewflow.errors import SettingsError

CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE = "config.json", "tokenizer.json", "model.safetensors"
FILES = (CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE)

# Whether positions are numbered from after the padding id.
_SHIFTS_POSITIONS = {"bert": False, "distilbert": False, "roberta": True, "xlm-roberta": True}
_DISTILBERT_KEYS = {
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
    "activation": "hidden_act",
}


@dataclass(frozen=True)
class Architecture:
    kind: str
    layers: int
    width: int
    inner_width: int
    heads: int
    first_position: int
    most_tokens: int
    epsilon: float

    @classmethod
    def read(cls, folder: Path) -> "Architecture":
        """Raises SettingsError for any model but a BERT, DistilBERT, RoBERTa or XLM-R encoder."""
        path = folder / CONFIG_FILE
        try:
            config = {
                _DISTILBERT_KEYS.get(k, k): v for k, v in json.loads(path.read_bytes()).items()
            }
            kind = config.get("model_type")
            if kind not in _SHIFTS_POSITIONS:
                raise SettingsError(
                    f"{path} describes a model of the type {kind!r}. model.pretrained takes "
                    "BERT, DistilBERT, RoBERTa and XLM-R encoders."
                )
            for key, usual in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
                if config.get(key, usual) != usual:
                    raise SettingsError(
                        f"{path} has {key} {config[key]!r}. model.pretrained takes only {usual!r}."
                    )
            first_position = config.get("pad_token_id", 1) + 1 if _SHIFTS_POSITIONS[kind] else 0
            return cls(
                kind=kind,
                layers=config["num_hidden_layers"],
                width=config["hidden_size"],
                inner_width=config["intermediate_size"],
                heads=config["num_attention_heads"],
                first_position=first_position,
                most_tokens=config["max_position_embeddings"] - first_position,
                epsilon=config.get("layer_norm_eps", 1e-12),
            )
        except (ValueError, KeyError, AttributeError) as error:
            raise SettingsError(f"{path} is not an encoder's configuration: {error!r}.") from None

    @property
    def operations_per_token(self) -> int:
        """In the matrix products, which are nearly all of the work."""
        return 4 * self.layers * self.width * (2 * self.width + self.inner_width)

    @property
    def pooled_layers(self) -> tuple[int, ...]:
        """Counted from 1. Earlier ones keep what the last has learned to leave out."""
        return tuple(sorted({max(self.layers * sixths // 6, 1) for sixths in (4, 5, 6)}))
