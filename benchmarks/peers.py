"""The usual CPU text classifiers, each fitted once on a whole training file.

python -m benchmarks.peers DATA [SET...]    # DATA holds imdb/, nsmc/ and reuters/
"""

import argparse
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.presets import FILES
from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.features import LABEL, TEXT

Predict = Callable[[Sequence[str]], Sequence[str]]
_WORD = r"[\w']+|[!?]"


@dataclass(frozen=True)
class Labelled:
    texts: np.ndarray
    labels: np.ndarray

    @classmethod
    def read(cls, path: Path, label: str | None = None) -> "Labelled":
        corpus = read_corpus([str(path)], DataSettings(label=label), LabelSettings())
        table = pa.Table.from_batches(list(corpus.batches()))
        return cls(table[TEXT].to_numpy(), table[LABEL].to_numpy())

    def __getitem__(self, rows: np.ndarray | slice) -> "Labelled":
        return Labelled(self.texts[rows], self.labels[rows])


def _clean(text: str) -> str:
    return text.lower().replace("<br />", " ")


def _grams(characters: bool, words: int) -> dict[str, object]:
    if characters:
        return {"preprocessor": _clean, "analyzer": "char", "ngram_range": (1, 4)}
    return {"preprocessor": _clean, "token_pattern": _WORD, "ngram_range": (1, words)}


def tfidf_svm(train: Labelled, characters: bool = False) -> Predict:
    vectorizer = TfidfVectorizer(sublinear_tf=True, **_grams(characters, 2))
    return (
        make_pipeline(vectorizer, LinearSVC(random_state=0)).fit(train.texts, train.labels).predict
    )


def nbsvm(train: Labelled, characters: bool = False) -> Predict:
    """Wang and Manning's log-count ratios under logistic regression, one class against the rest."""
    vectorizer = CountVectorizer(binary=True, min_df=2, **_grams(characters, 3))
    held, classes = vectorizer.fit_transform(train.texts), np.unique(train.labels)
    weights, intercepts = [], []
    for name in classes[1:] if len(classes) == 2 else classes:
        wanted = train.labels == name
        inside, outside = 1 + held.T @ wanted, 1 + held.T @ ~wanted
        ratios = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
        model = LogisticRegression(C=0.1, solver="liblinear", dual=True, random_state=0)
        model.fit(held.multiply(ratios).tocsr(), wanted)
        weights.append(model.coef_[0] * ratios)
        intercepts.append(model.intercept_[0])

    def predict(texts: Sequence[str]) -> Sequence[str]:
        scores = vectorizer.transform(texts) @ np.array(weights).T + intercepts
        return classes[(scores[:, 0] > 0).astype(int) if len(classes) == 2 else scores.argmax(1)]

    return predict


def fasttext(train: Labelled, characters: bool = False) -> Predict:
    import fasttext as library

    def line(text: str) -> str:
        return " ".join(re.findall(_WORD, _clean(text)))

    options = {"epoch": 10, "lr": 0.5, "wordNgrams": 2}
    if characters:
        options = {"epoch": 5, "lr": 0.1, "wordNgrams": 2, "minn": 1, "maxn": 4}
    elif len(set(train.labels)) > 2:
        options = {"epoch": 25, "lr": 1.0}
    shuffled = train[np.random.default_rng(0).permutation(len(train.texts))]
    with TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        rows = zip(shuffled.labels, shuffled.texts, strict=True)
        path.write_text("".join(f"__label__{y} {line(x)}\n" for y, x in rows), encoding="utf-8")
        model = library.train_supervised(str(path), dim=32, thread=1, verbose=0, **options)
    return lambda texts: [
        names[0].removeprefix("__label__") for names in model.predict([line(t) for t in texts])[0]
    ]


PEERS = {"fastText": fasttext, "TF-IDF and linear SVM": tfidf_svm, "NBSVM": nbsvm}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(FILES), help="by default all")
    arguments = parser.parse_args()

    print("| Data | Peer | Accuracy | From text to model, s |\n|---|---|---|---|")
    for name in arguments.sets:
        train, test = (Labelled.read(arguments.data / file) for file in FILES[name])
        for peer, fit in PEERS.items():
            start = time.perf_counter()
            predict = fit(train, characters=name == "NSMC")
            seconds = time.perf_counter() - start
            accuracy = np.mean(np.array(predict(test.texts), object) == test.labels)
            print(f"| {name} | {peer} | {100 * accuracy:.1f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
