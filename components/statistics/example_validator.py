"""ExampleValidator: TFDV's anomalies, and which of them stop a push."""

import json
import posixpath

import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2
from tensorflow_metadata.proto.v0.statistics_pb2 import DatasetFeatureStatistics
from tfx.types import Artifact
from tfx.types.standard_artifacts import ExampleAnomalies, ExampleStatistics, Schema
from tfx.utils import io_utils

from reviewflow.components.base import Component, Executor, Made
from reviewflow.components.statistics.schema_gen import SCHEMA_FILE
from reviewflow.components.statistics.statistics_gen import STATISTICS_FILE
from reviewflow.examples.files import split_folder, split_names
from reviewflow.features import GATE, LABEL, LENGTH, TRAIN

ANOMALIES_FILE = "SchemaDiff.pb"
_BLOCKING = "blocking"


def blocking_anomalies(anomalies: Artifact) -> list[str]:
    """Why the data must not be shipped, in plain words. Empty if it may be."""
    return json.loads(anomalies.get_string_custom_property(_BLOCKING) or "[]")


def _expectations(declared: schema_pb2.Schema, split: str, max_empty: float) -> schema_pb2.Schema:
    schema = schema_pb2.Schema(feature=[tfdv.get_feature(declared, LABEL)])
    if split == GATE:
        # A label that was never trained on is scored as a mistake, and is no fault of the data.
        schema.feature[0].ClearField("string_domain")
    length = schema.feature.add(name=LENGTH, type=schema_pb2.INT)
    length.presence.min_fraction = 1 - max_empty if split == TRAIN else 0
    return schema


def _explain(
    feature: str, anomaly: anomalies_pb2.AnomalyInfo, found: DatasetFeatureStatistics, split: str
) -> str:
    stats = next((f for f in found.features if f.path.step == [feature]), None)
    kind = stats and stats.WhichOneof("stats")
    present = getattr(stats, kind).common_stats.num_non_missing if kind else 0
    missing = f"{found.num_examples - present:,} of the {found.num_examples:,} {split} rows"
    if feature == LENGTH:
        return f"{missing} have an empty text, more than gate.max_empty_share allows."
    if present < found.num_examples:
        return f"{missing} have no label."
    return f"The labels of the {split} rows break the schema: {anomaly.description}"


class ExampleValidator(Component):
    @staticmethod
    def execute(
        executor: Executor,
        statistics: ExampleStatistics,
        schema: Schema,
        max_empty_share: float,
        anomalies: Made[ExampleAnomalies],
    ) -> None:
        declared = tfdv.load_schema_text(posixpath.join(schema.uri, SCHEMA_FILE))
        anomalies.split_names, anomalies.span = statistics.split_names, statistics.span
        blessed, blocking = {}, []
        for split in split_names(statistics):
            found = tfdv.load_stats_binary(
                posixpath.join(split_folder(statistics.uri, split), STATISTICS_FILE)
            )
            faults = tfdv.validate_statistics(
                found, _expectations(declared, split, max_empty_share)
            )
            path = posixpath.join(split_folder(anomalies.uri, split), ANOMALIES_FILE)
            io_utils.write_bytes_file(path, faults.SerializeToString())
            blessed[split] = int(not faults.anomaly_info)
            blocking += [
                _explain(feature, anomaly, found.datasets[0], split)
                for feature, anomaly in sorted(faults.anomaly_info.items())
            ]
        anomalies.set_json_value_custom_property("blessed", blessed)
        anomalies.set_string_custom_property(_BLOCKING, json.dumps(blocking))
