"""What users would pick instead for tags, a scale and queries that are out of scope.

python -m benchmarks.label_kind_peers DATA [tags] [scale] [out-of-scope]

It needs sentence-transformers and pandas, and no part of reviewflow.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from benchmarks.encoder_peers import ENGLISH
from benchmarks.small_sets import caught, files_of, read_rows


def tags(data: Path) -> dict[str, float]:
    """TF-IDF and a regression for each tag, whose threshold is chosen on a tenth of the rows."""
    train, test = (read_rows(file) for file in files_of(data, "goemotions/"))
    wanted, truth = (rows["labels"].str.get_dummies("|") for rows in (train, test))
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=3, sublinear_tf=True)
    tfidf = make_union(words, letters)
    known, unseen = tfidf.fit_transform(train.text), tfidf.transform(test.text)
    held, answers = len(train) // 10, []
    for tag in truth:
        model = LogisticRegression(C=2, solver="liblinear", dual=True)
        model.fit(known[held:], wanted[tag][held:])
        scores = model.decision_function(known[:held])
        precision, recall, thresholds = precision_recall_curve(wanted[tag][:held], scores)
        best = np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])
        answers.append(model.decision_function(unseen) >= thresholds[best])
    found = np.transpose(answers)
    return {f"{kind}_f1": f1_score(truth, found, average=kind) for kind in ("macro", "micro")}


def _probabilities(train: Path, *unseen: Path, strength: float) -> list[np.ndarray]:
    from sentence_transformers import SentenceTransformer

    name, prefix = ENGLISH
    encoder, files = SentenceTransformer(name, device="cpu"), map(read_rows, (train, *unseen))
    known, *others = (encoder.encode((prefix + rows.text).tolist()) for rows in files)
    head = make_pipeline(StandardScaler(), LogisticRegression(C=strength, max_iter=1000))
    head.fit(known, read_rows(train).label)
    return [head.predict_proba(vectors) for vectors in others]


def scale(data: Path) -> dict[str, float]:
    """The encoder and logistic regression, answering with the median class."""
    train, test = files_of(data, "sst5/")
    (found,) = _probabilities(train, test, strength=0.003)
    medians = (found.cumsum(1) < 0.5).sum(1) + 1
    return {"mae": np.abs(medians - read_rows(test).label.astype(int)).mean()}


def out_of_scope(data: Path) -> dict[str, float]:
    """The encoder and logistic regression, doubting its lowest top probabilities."""
    train, test = files_of(data, "clinc/")
    found = _probabilities(train, test, test.with_name("out-of-scope.csv.gz"), strength=0.03)
    return {"caught": caught(*(each.max(1) for each in found))}


def main() -> None:
    measures = {"tags": tags, "scale": scale, "out-of-scope": out_of_scope}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", default=list(measures), help="by default all")
    arguments = parser.parse_args()
    for name in arguments.measures:
        print(
            json.dumps({"measure": name} | measures[name](arguments.data), default=float),
            flush=True,
        )


if __name__ == "__main__":
    main()
