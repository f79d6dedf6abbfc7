"""DriftValidator: TFDV's distances between earlier and newer spans."""

import posixpath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.statistics.stats_impl import generate_statistics_in_memory
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.types.standard_artifacts import ExampleAnomalies
from tfx.utils import io_utils

from reviewflow.components.base import Component, Executor, Made
from reviewflow.components.statistics.example_validator import ANOMALIES_FILE
from reviewflow.components.statistics.statistics_gen import OPTIONS, as_features, as_tags
from reviewflow.examples.assignment import StagedSpan
from reviewflow.examples.staging import sample_staged
from reviewflow.features import KEY, LABEL, LENGTH, TEXT
from reviewflow.store.drift import DRIFT_FILE, Drift, DriftReport
from reviewflow.tasks.tags import count_tags, joined, tags_of

_UNKNOWN = "unknown_words"
_SAMPLE_ROWS = 4_000
_BANDS = 10


def measure_drift(
    earlier: pa.Table, newer: pa.Table, spellings: dict[str, str]
) -> tuple[list[Drift], bytes]:
    """The drift of each feature, and TFDV's serialised anomalies."""
    # Half of the earlier rows give the known words. Both sides are measured on other texts.
    in_vocabulary = earlier[KEY].to_numpy() % 2 == 0
    known = earlier.filter(in_vocabulary)
    unseen = newer.filter(~np.isin(newer[KEY].to_numpy(), known[KEY].to_numpy()))
    sides = [earlier.filter(~in_vocabulary), unseen]
    if not all(sides):
        return [], b""
    vocabulary = pc.unique(pc.list_flatten(_words(known)))
    labels = [
        [joined(spellings.get(tag, "other") for tag in tags_of(n)) for n in rows[LABEL].to_pylist()]
        for rows in sides
    ]
    numbers = {
        LENGTH: [rows[LENGTH].to_numpy() for rows in sides],
        _UNKNOWN: [_unknown_share(rows, vocabulary) for rows in sides],
    }
    # As bands that hold equal shares of the rows: equal widths would let one long text hide all.
    columns = {name: _bands(values) for name, values in numbers.items()}
    before, after = (
        generate_statistics_in_memory(
            as_features(
                {name: pa.array(values[side]) for name, values in columns.items()}
            ).append_column(LABEL, as_tags(pa.array(labels[side]))),
            OPTIONS,
        )
        for side in (0, 1)
    )
    schema = _schema(inverse_rows=sum(1 / len(rows) for rows in sides))
    anomalies = tfdv.validate_statistics(after, schema, previous_statistics=before)
    descriptions = {
        LABEL: _label_shift(*labels),
        LENGTH: "The mean length went from {:.0f} to {:.0f} characters.".format(
            *map(np.mean, numbers[LENGTH])
        ),
        _UNKNOWN: "The share of unknown words went from {:.0%} to {:.0%}.".format(
            *map(np.mean, numbers[_UNKNOWN])
        ),
    }
    drifts = [
        Drift(
            feature=info.path.step[0],
            distance=measured.value,
            threshold=measured.threshold,
            drifted=measured.value > measured.threshold,
            description=descriptions[info.path.step[0]],
        )
        for info in anomalies.drift_skew_info
        for measured in info.drift_measurements
    ]
    return drifts, anomalies.SerializeToString()


def _schema(inverse_rows: float) -> schema_pb2.Schema:
    """Each threshold is a real change plus about what sampling alone could give."""
    schema = schema_pb2.Schema()
    label = schema.feature.add(name=LABEL, type=schema_pb2.BYTES)
    label.drift_comparator.infinity_norm.threshold = 0.05 + inverse_rows**0.5
    for name in (LENGTH, _UNKNOWN):
        comparator = schema.feature.add(name=name, type=schema_pb2.BYTES).drift_comparator
        comparator.jensen_shannon_divergence.threshold = 0.02 + 0.4 * _BANDS * inverse_rows
    return schema


def _words(rows: pa.Table) -> pa.Array:
    return pc.utf8_split_whitespace(pc.utf8_lower(rows[TEXT].combine_chunks()))


def _unknown_share(rows: pa.Table, vocabulary: pa.Array) -> np.ndarray:
    words = _words(rows)
    row = pc.list_parent_indices(words).to_numpy()
    known = pc.is_in(pc.list_flatten(words), vocabulary).to_numpy(zero_copy_only=False)
    totals = np.maximum(np.bincount(row, minlength=len(rows)), 1)
    return np.bincount(row, ~known, len(rows)) / totals


def _bands(sides: list[np.ndarray]) -> list[list[str]]:
    edges = np.quantile(np.concatenate(sides), np.linspace(0, 1, _BANDS + 1)[1:-1])
    return [np.searchsorted(edges, values).astype(str).tolist() for values in sides]


def _label_shift(before: list[str], after: list[str]) -> str:
    old, new = count_tags(before), count_tags(after)
    shares = {name: (old[name] / len(before), new[name] / len(after)) for name in old | new}
    if not shares:
        return "No row has a tag."
    name = max(sorted(shares), key=lambda name: abs(shares[name][0] - shares[name][1]))
    return f"The share of label {name!r} went from {shares[name][0]:.0%} to {shares[name][1]:.0%}."


class DriftValidator(Component):
    @staticmethod
    def execute(
        executor: Executor,
        earlier: list[StagedSpan],
        newer: list[StagedSpan],
        spellings: dict[str, str],
        anomalies: Made[ExampleAnomalies],
    ) -> None:
        before, after = (
            sample_staged((span.folder for span in spans), [TEXT, LABEL, KEY, LENGTH], rows)
            for spans, rows in ((earlier, 2 * _SAMPLE_ROWS), (newer, _SAMPLE_ROWS))
        )
        drifts, found = measure_drift(before, after, spellings)
        report = DriftReport(
            earlier=[span.name for span in earlier],
            newer=[span.name for span in newer],
            features=drifts,
        )
        io_utils.write_bytes_file(posixpath.join(anomalies.uri, ANOMALIES_FILE), found)
        io_utils.write_string_file(
            posixpath.join(anomalies.uri, DRIFT_FILE), report.model_dump_json()
        )
