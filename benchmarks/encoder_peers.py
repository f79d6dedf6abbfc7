"""What users would pick instead on small data, with the default's own encoders.

python -m benchmarks.encoder_peers DATA [SET...] [--peer setfit] [--per-class 8]

It needs PyTorch, sentence-transformers, SetFit and pandas, and no part of reviewflow, so it can
have an environment of its own. It prints a line of JSON for each set.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.small_sets import SETS, files_of, read_rows, training_rows

ENGLISH = "intfloat/e5-small-v2", "query: "
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", ""
_MOST_TOKENS = 256

Predict = Callable[[list[str], int], np.ndarray]
"""Takes texts and a batch size."""


def logistic(encoder: str, rows: pd.DataFrame, _: int | None) -> tuple[Predict, float]:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = SentenceTransformer(encoder, device="cpu")
    model.max_seq_length = _MOST_TOKENS
    regression = LogisticRegressionCV(Cs=[0.003, 0.03, 0.3], cv=3, max_iter=1000)
    head = make_pipeline(StandardScaler(), regression)
    head.fit(model.encode(rows.text.tolist()), rows.label)
    return lambda texts, batch: head.predict(model.encode(texts, batch_size=batch)), 0.0


def setfit(encoder: str, rows: pd.DataFrame, steps: int | None) -> tuple[Predict, float]:
    """Also gives the seconds that the steps after the first `steps` would have taken."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(encoder, device="cpu")
    model.model_body.max_seq_length = _MOST_TOKENS
    texts, labels = rows.text.tolist(), rows.label.tolist()
    with TemporaryDirectory() as scratch:
        # The paper's 20 pairs of each sign for a row. The library's default is every pair.
        options = TrainingArguments(
            scratch, num_iterations=20, max_steps=steps or -1, save_strategy="no", report_to="none"
        )
        data = Dataset.from_dict({"text": texts, "label": labels})
        trainer, started = Trainer(model, options, train_dataset=data), time.perf_counter()
        trainer.train_embeddings(texts, labels)
        seconds = time.perf_counter() - started
        trainer.train_classifier(texts, labels)
    all_steps = 40 * len(rows) / options.embedding_batch_size
    spared = seconds * max(all_steps / steps - 1, 0) if steps else 0.0
    return lambda texts, batch: np.array(model.predict(texts, batch_size=batch)), spared


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS, help="by default all")
    parser.add_argument("--peer", choices=["logistic", "setfit"], default="logistic")
    parser.add_argument("--per-class", type=int, help="train on only this many rows of each class")
    parser.add_argument("--seed", type=int, default=0, help="which rows those are")
    parser.add_argument("--steps", type=int, help="stop SetFit here, and extrapolate its time")
    parser.add_argument("--batches", type=int, nargs="*", default=[32], help="none: do not score")
    arguments = parser.parse_args()

    for name in arguments.sets:
        encoder, prefix = _MULTILINGUAL if name in ("french", "chinese") else ENGLISH
        train, test = files_of(arguments.data, name)
        rows, unseen = training_rows(train, arguments.per_class, arguments.seed), read_rows(test)
        fit = setfit if arguments.peer == "setfit" else logistic
        predict, spared = fit(encoder, rows.assign(text=prefix + rows.text), arguments.steps)
        found: dict[str, object] = {"set": name, "spared_seconds": spared}
        times = []
        for batch in arguments.batches:
            started, cpu = time.perf_counter(), time.process_time()
            answers = predict((prefix + unseen.text).tolist(), batch)
            times.append((time.perf_counter() - started, time.process_time() - cpu))
            found["accuracy"] = float(np.mean(answers == unseen.label))
            found["scoring_seconds"], found["scoring_cpu_seconds"] = min(times)
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
