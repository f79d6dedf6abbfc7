"""The servers that people would write: a classifier behind FastAPI and two uvicorn workers.

python -m benchmarks.serving_peers KIND TRAINING.json FOLDER

KIND is tfidf, torch or onnx. It fits the model on the [text, label] pairs, prints its address, and
answers the predict call of TensorFlow Serving's REST API. It imports nothing of reviewflow's.
"""

import json
import os
import pickle
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

ENCODER, PREFIX, MOST_TOKENS = "intfloat/e5-small-v2", "query: ", 256
_WORKERS = 2
_HEAD_ROWS = 64
"""An encoder's head is as fast however few rows it has learned from."""

Features = Callable[[list[str]], Any]


class Body(BaseModel):
    instances: list[str]


def torch_features() -> Features:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(int(os.environ["PEER_THREADS"]))
    model = SentenceTransformer(ENCODER, device="cpu")
    model.max_seq_length = MOST_TOKENS
    return lambda texts: model.encode(texts, prompt=PREFIX, normalize_embeddings=True)


def write_onnx(folder: Path) -> None:
    import torch
    from transformers import AutoModel, AutoTokenizer

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.encoder = AutoModel.from_pretrained(ENCODER, attn_implementation="eager")

        def forward(self, ids: Any) -> Any:
            states = self.encoder(input_ids=ids).last_hidden_state
            return torch.nn.functional.normalize(states.mean(1))

    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    example = tokenizer(["an example"], return_tensors="pt")["input_ids"]
    options = {"input_names": ["ids"], "dynamic_axes": {"ids": {1: "tokens"}}, "dynamo": False}
    torch.onnx.export(Pooled().eval(), (example,), str(folder / "encoder.onnx"), **options)


def onnx_features(folder: Path) -> Features:
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(MOST_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["PEER_THREADS"])
    session = onnxruntime.InferenceSession(str(folder / "encoder.onnx"), options)

    def vector(text: str) -> np.ndarray:
        return session.run(None, {"ids": np.array([tokenizer.encode(PREFIX + text).ids])})[0][0]

    return lambda texts: np.stack([vector(text) for text in texts])


def features_of(kind: str, folder: Path) -> Features:
    return {"tfidf": lambda: list, "torch": torch_features, "onnx": lambda: onnx_features(folder)}[
        kind
    ]()


def fit(kind: str, pairs: list[list[str]], folder: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    if kind == "tfidf":
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        head = make_pipeline(words, LinearSVC())
    else:
        head, pairs = LogisticRegression(), pairs[:_HEAD_ROWS]
    if kind == "onnx":
        write_onnx(folder)
    texts, labels = map(list, zip(*pairs, strict=True))
    head.fit(features_of(kind, folder)(texts), labels)
    (folder / "head.pickle").write_bytes(pickle.dumps(head))


def create_app() -> FastAPI:
    kind, folder = os.environ["PEER_KIND"], Path(os.environ["PEER_FOLDER"])
    features, head = features_of(kind, folder), pickle.loads((folder / "head.pickle").read_bytes())
    app = FastAPI()

    @app.post("/v1/models/{name}:predict")
    def predict(name: str, body: Body) -> dict[str, list[str]]:
        return {"predictions": head.predict(features(body.instances)).tolist()}

    (folder / f"ready-{os.getpid()}").touch()
    return app


def main(kind: str, training: str, folder: str) -> None:
    Path(folder).mkdir()
    # A thread a worker serves many clients best; all of them, one client.
    os.environ.setdefault("PEER_THREADS", "1")
    os.environ |= {"PEER_KIND": kind, "PEER_FOLDER": folder}
    fit(kind, json.loads(Path(training).read_bytes()), Path(folder))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    print(json.dumps({"rest": f"127.0.0.1:{port}", "workers": _WORKERS}), flush=True)
    uvicorn.run(
        "benchmarks.serving_peers:create_app",
        factory=True,
        port=port,
        workers=_WORKERS,
        log_level="warning",
        timeout_worker_healthcheck=120,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
