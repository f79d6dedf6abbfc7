"""The accuracy of the default model and of `accurate`, through `run` and `evaluate`.

python -m benchmarks.accuracy DATA [SET...] [--preset accurate] [--seeds 3]
python -m benchmarks.accuracy DATA --general    # other kinds of data, beside TF-IDF and an SVM

DATA holds imdb/, nsmc/, reuters/ and glove/.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.metrics import accuracy_score, balanced_accuracy_score

import reviewflow
from benchmarks.peers import Labelled, tfidf_svm
from benchmarks.presets import FILES
from reviewflow.features import DEFAULT_MODEL_NAME, LABEL, TEXT
from reviewflow.serving.classifier import Classifier
from reviewflow.settings.schema import load_settings
from reviewflow.workspace import Workspace
from tests.reviews import reviews

GLOVE = "glove/glove.6B.50d.imdb30k.txt.gz"
UNLABELLED = {"IMDB": "imdb/unsup.csv.gz"}
# Every seed's own model goes live to be scored, whether or not it beats the one before.
_NO_COMPARISON = {"gate.tolerance": 1, "gate.slice_tolerance": 1, "gate.max_serving_cost": 1000}
_PARTS = ("LSTM", "linear model", "blend")


def official(data: Path, name: str, preset: str, seeds: int, workspace: Path) -> str:
    train, test = (data / file for file in FILES[name])
    overrides: dict[str, object] = dict(_NO_COMPARISON)
    unlabelled = []
    if preset == "accurate" and name in UNLABELLED:
        overrides["model.vectors"] = data / GLOVE
        unlabelled = [data / UNLABELLED[name]]
    accuracies, errors, parts, seconds = [], [], [], []
    for seed in range(seeds):
        settings = load_settings(preset=preset, overrides=overrides | {"training.seed": seed})
        start = time.perf_counter()
        run = reviewflow.run([train], workspace=workspace, settings=settings, unlabelled=unlabelled)
        seconds.append(time.perf_counter() - start)
        if run.outcome != "pushed":
            raise SystemExit(f"{name}, seed {seed}: {run.outcome}. {' '.join(run.reasons)}")
        scores = reviewflow.evaluate([test], workspace=workspace)
        accuracies.append(100 * scores.accuracy)
        errors.append(100 * scores.calibration_error)
        history = max(workspace.rglob("history.json"), key=lambda path: path.stat().st_mtime)
        notes = json.loads(history.read_text(encoding="utf-8"))["notes"]
        parts.append([100 * notes[f"validation accuracy, {part}"] for part in _PARTS])
    each = ", ".join(f"{accuracy:.2f}" for accuracy in accuracies)
    by_part = " | ".join(f"{mean:.1f}" for mean in np.mean(parts, axis=0))
    return (
        f"| {name} | {np.mean(accuracies):.2f} | {each} | {np.mean(errors):.1f} | {by_part} "
        f"| {seconds[0]:.0f} |"
    )


def other_sets(data: Path) -> Iterator[tuple[str, Labelled, Labelled]]:
    """Training rows from the training files, and test rows from the test files."""

    def shuffled(name: str, label: str | None = None) -> Iterator[Labelled]:
        for file in FILES[name]:
            rows = Labelled.read(data / file, label)
            yield rows[np.random.default_rng(1).permutation(len(rows.texts))]

    for name in FILES:
        train, test = shuffled(name)
        yield f"{name}, 1,000 rows", train[:1000], test[:5000]
    sentences = Labelled(*np.array(reviews(8530, source="rotten_tomatoes"), object).T)
    yield "Rotten Tomatoes sentences", sentences[:6000], sentences[6000:]
    train, test = shuffled("IMDB", "rating")
    yield "IMDB stars, 8 classes, 5,000 rows", train[:5000], test[:5000]
    train, test = (_first_words(rows, 12) for rows in shuffled("Reuters"))
    yield "Reuters, first 12 words", train, test
    train, test = (_skewed(rows, 0.03) for rows in shuffled("NSMC"))
    yield "NSMC, 3% negative, 10,000 rows", train[:10_000], test[:20_000]


def _first_words(rows: Labelled, count: int) -> Labelled:
    cut = [" ".join(text.split()[:count]) for text in rows.texts]
    return Labelled(np.array(cut, object), rows.labels)


def _skewed(rows: Labelled, share: float) -> Labelled:
    drawn = np.random.default_rng(1).random(len(rows.labels)) < share / (1 - share)
    return rows[(rows.labels != min(rows.labels)) | drawn]


def general(name: str, train: Labelled, test: Labelled, folder: Path) -> str:
    folder.mkdir(parents=True)
    path, workspace = folder / "train.csv", folder / "workspace"
    pyarrow.csv.write_csv(pa.table({TEXT: train.texts, LABEL: train.labels}), path)
    run = reviewflow.run([path], workspace=workspace)
    if run.outcome != "pushed":
        return f"| {name} | {run.outcome}: {' '.join(run.reasons)} |"
    with Classifier(Workspace.open(workspace).export(DEFAULT_MODEL_NAME)) as classifier:
        ours = classifier.predict(list(test.texts)).labels
    peer = tfidf_svm(train, characters=name.startswith("NSMC"))(test.texts)
    scores = (
        100 * measure(test.labels, answers)
        for measure in (accuracy_score, balanced_accuracy_score)
        for answers in (ours, peer)
    )
    return f"| {name} | {' | '.join(f'{score:.1f}' for score in scores)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(FILES), help="by default all")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--general", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the workspaces here")
    arguments = parser.parse_args()

    with TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        if arguments.general:
            print("| Data | Accuracy | SVM's | Balanced accuracy | SVM's |\n" + "|---" * 5 + "|")
            for number, (name, train, test) in enumerate(other_sets(arguments.data)):
                print(general(name, train, test, root / str(number)), flush=True)
            return
        parts = " | ".join(f"Validation: {part}" for part in _PARTS)
        print(f"| Data | Test accuracy | By seed | Calibration error | {parts} | First run, s |")
        print("|---" * 8 + "|")
        for name in arguments.sets:
            row = official(arguments.data, name, arguments.preset, arguments.seeds, root / name)
            print(row, flush=True)


if __name__ == "__main__":
    main()
