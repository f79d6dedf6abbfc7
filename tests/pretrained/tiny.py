"""Tiny encoders with seeded weights, laid out as the hub's are. It needs no part of reviewflow."""

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

REFERENCES = Path(__file__).with_name("references")
TOKENIZERS = {
    "bert": "wordpiece",
    "distilbert": "wordpiece_cased",
    "roberta": "byte_pairs",
    "xlm-roberta": "unigram",
}
WIDTH, INNER, LAYERS, HEADS, POSITIONS, SUBWORDS = 16, 24, 3, 2, 130, 1000

TEXTS = [
    "",
    "A fine film, and it's well acted: 9/10!",
    "Crème brûlée à l'hôtel, naïve Ångström ÉTÉ",
    "e\u0301te\u0301 İstanbul Straße ΟΔΟΣ",
    "so good 😀👍🏽 ❤️ 👩‍👩‍👧 ok",
    "这部电影很好看，我喜欢。OK吗",
    "이 영화는 정말 재미있어요 ㅋㅋ",
    "ｆｕｌｌ ｗｉｄｔｈ ① ™ … “quoted” soft\u00adhyphen",
    "Отличный фильм नमस्ते مرحبا",
    "they'll say $3.50+tax isn't #1 @home a_b ##x",
    f"before {'ab' * 55} after",
]


def write_encoder(folder, kind="bert", seed=0):
    random, distilled = np.random.RandomState(seed), kind == "distilbert"
    weights = {}

    def add(name, *shape, scale=0.3, centre=0.0):
        weights[f"{name}.weight"] = random.normal(centre, scale, shape).astype(np.float32)
        if "_embeddings" not in name:
            weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0]).astype(np.float32)

    add("embeddings.word_embeddings", SUBWORDS, WIDTH)
    add("embeddings.position_embeddings", POSITIONS, WIDTH, scale=0.05)
    if not distilled:
        add("embeddings.token_type_embeddings", 2, WIDTH, scale=0.05)
    add("embeddings.LayerNorm", WIDTH, scale=0.1, centre=1)
    for layer in range(LAYERS):
        if distilled:
            at = f"transformer.layer.{layer}."
            square = [f"attention.{part}_lin" for part in ("q", "k", "v", "out")]
            inner, outer, norms = "ffn.lin1", "ffn.lin2", ["sa_layer_norm", "output_layer_norm"]
        else:
            at = f"encoder.layer.{layer}."
            parts = ("self.query", "self.key", "self.value", "output.dense")
            square = [f"attention.{part}" for part in parts]
            inner, outer = "intermediate.dense", "output.dense"
            norms = ["attention.output.LayerNorm", "output.LayerNorm"]
        for name in square:
            add(at + name, WIDTH, WIDTH)
        add(at + inner, INNER, WIDTH)
        add(at + outer, WIDTH, INNER)
        for name in norms:
            add(at + name, WIDTH, scale=0.1, centre=1)

    names = ["hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"]
    names = ["dim", "hidden_dim", "n_layers", "n_heads"] if distilled else names
    config = dict(zip(names, (WIDTH, INNER, LAYERS, HEADS), strict=True)) | {
        "model_type": kind,
        "vocab_size": SUBWORDS,
        "max_position_embeddings": POSITIONS,
        "pad_token_id": int("roberta" in kind),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    shutil.copy(REFERENCES / f"{TOKENIZERS[kind]}.json", folder / "tokenizer.json")
    return folder


def put_in_cache(cache, source, kind="bert"):
    """As if `source` had been downloaded, and were tiny."""
    repository = cache / f"models--{source.name.replace('/', '--')}"
    return write_encoder(repository / "snapshots" / source.revision, kind)
