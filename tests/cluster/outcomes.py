"""What must not depend on where the data components ran."""

import reviewflow
from reviewflow.examples.files import read_batches, split_files
from reviewflow.features import GATE, KEY, TRAIN, VALIDATION
from reviewflow.gate.verdict import Verdict
from reviewflow.storage import children
from reviewflow.store.history import History
from reviewflow.workspace import Workspace
from tests.reviews import reviews, write_csv


def two_weeks(folder, **overrides):
    """Push a model, then one that is judged against it. Gives the outcome of the second run."""
    settings = reviewflow.load_settings(overrides={"spans.settle_seconds": 0} | overrides)
    # Enough for several files, so that the workers share them.
    for week, rows in enumerate([reviews(7000), reviews(1000, skip=7000)], start=1):
        write_csv(folder / f"data/week-{week}.csv", rows)
        result = reviewflow.run(folder / "data", workspace=folder / "workspace", settings=settings)
        assert result.version == week
    return outcome_of(folder / "workspace", run=2)


def outcome_of(workspace, run):
    history = History(Workspace.open(workspace))
    made = {
        "/".join(key): output.path
        for key, output in history.outputs(history.run(run)).by_channel.items()
    }

    def column(artifact, split, name):
        batches = read_batches(split_files(str(made[artifact]), split), [name])
        return [value for batch in batches for value in batch[name].to_pylist()]

    assets = children(made["Transform/transform_graph"] / "transform_fn" / "assets")
    assert [file.name for file in assets] == ["gram_counts.npz", "vocabulary.txt"]
    return {
        "splits": [column("ExampleGen/examples", s, KEY) for s in (TRAIN, VALIDATION, GATE)],
        "statistics": _statistics(made["StatisticsGen/statistics"]),
        **{file.name: file.read_bytes() for file in assets},
        "ids": column("Transform/transformed_examples", TRAIN, "ids"),
        "verdict": Verdict.read(made["Evaluator/evaluation"]),
    }


def _statistics(folder):
    """TFDV's exact figures. Its quantiles are sketches, which depend on the order of merging."""
    from tensorflow_metadata.proto.v0.statistics_pb2 import DatasetFeatureStatisticsList

    found = []
    for split in children(folder):
        content = (split / "FeatureStats.pb").read_bytes()
        (dataset,) = DatasetFeatureStatisticsList.FromString(content).datasets
        features = {feature.path.step[0]: feature for feature in dataset.features}
        lengths, labels = features["length"].num_stats, features["label"].string_stats
        counts = {top.value: top.frequency for top in labels.top_values}
        found.append(
            (dataset.num_examples, lengths.min, lengths.max, round(lengths.mean, 6), counts)
        )
    return found


def differences(first, second):
    return [name for name in first if first[name] != second[name]]
