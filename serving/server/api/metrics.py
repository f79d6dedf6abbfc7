"""Prometheus metrics: upstream's, under its names, and what our models predict."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from reviewflow.features import (
    CLASSIFY_SIGNATURE,
    COLUMNS_SIGNATURE,
    LABEL,
    PREDICT_SIGNATURE,
    SCORE,
)
from reviewflow.serving.server.inference.examples import SCORES
from reviewflow.serving.server.inference.servable import Servable, Signature
from reviewflow.serving.tensors import Tensors
from reviewflow.tasks.decision import Decision

DEFAULT_PATH = "/monitoring/prometheus/metrics"
_PREFIX = ":tensorflow:serving:"
_MICROSECONDS = [10 * 1.8**power for power in range(33)]
_SCORES = [step / 20 for step in range(1, 21)]

# Callers choose model names and pushes make versions, so neither may add series for ever.
_MAX_UNKNOWN_NAMES = 100
_MAX_VERSIONS = 100


class _Histogram:
    def __init__(self, bounds: Sequence[float] = _MICROSECONDS) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.total = 0.0

    def add(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.total += value


class Metrics(Collector):
    """Used from the event loop only, so it counts without the locks of the library's metrics."""

    def __init__(self, known_models: Container[str]) -> None:
        self._known = known_models
        self._unknown: set[str] = set()
        self._requests: Counter[tuple[str, ...]] = Counter()
        self._latency: dict[tuple[str, ...], _Histogram] = defaultdict(_Histogram)
        self._runtime: dict[tuple[str, ...], _Histogram] = defaultdict(_Histogram)
        self._labels: dict[tuple[str, ...], Counter[bytes]] = {}
        self._scores: dict[tuple[str, ...], _Histogram] = {}

    def request(self, model: str, api: str, entrypoint: str, status: str, seconds: float) -> None:
        if model not in self._known:
            model = model[:128]
            if len(self._unknown) < _MAX_UNKNOWN_NAMES:
                self._unknown.add(model)
            model = model if model in self._unknown else ""
        self._requests[model, status] += 1
        if status == "OK":
            self._latency[model, api, entrypoint].add(seconds * 1e6)

    def runtime(self, model: str, api: str, seconds: float) -> None:
        self._runtime[model, api, "TF1"].add(seconds * 1e6)

    def predictions(self, model: Servable, signature: Signature, values: Tensors) -> None:
        assert model.card is not None
        if signature.name in (PREDICT_SIGNATURE, COLUMNS_SIGNATURE):
            labels = values[signature.outputs[LABEL]].ravel().tolist()
            scores = values[signature.outputs[SCORE]].ravel().tolist()
        elif signature.name == CLASSIFY_SIGNATURE:
            table = values[signature.outputs[SCORES]]
            chosen = Decision.of(model.card).best(table)
            labels = [model.card.classes[column].encode() for column in chosen]
            scores = table[range(len(table)), chosen].tolist()
        else:
            return
        key = (model.name, str(model.version))
        if key not in self._labels:
            if len(self._labels) >= _MAX_VERSIONS:
                oldest = next(iter(self._labels))
                del self._labels[oldest], self._scores[oldest]
            self._labels[key] = Counter({name.encode(): 0 for name in model.card.classes})
            self._scores[key] = _Histogram(_SCORES)
        counts, histogram = self._labels[key], self._scores[key]
        for label, score in zip(labels, scores, strict=True):
            counts[label] += 1
            histogram.add(score)

    def collect(self) -> Iterator[Metric]:
        yield _counter(f"{_PREFIX}request_count", ["model_name", "status"], self._requests)
        by_api, by_version = ["model_name", "API"], ["model_name", "version"]
        yield _histogram(f"{_PREFIX}request_latency", [*by_api, "entrypoint"], self._latency)
        yield _histogram(f"{_PREFIX}runtime_latency", [*by_api, "runtime"], self._runtime)
        labels = {
            (*key, label.decode()): count
            for key, counts in self._labels.items()
            for label, count in counts.items()
        }
        yield _counter("reviewflow_predictions", [*by_version, "label"], labels)
        yield _histogram("reviewflow_prediction_score", by_version, self._scores)

    def page(self) -> bytes:
        # Upstream writes no help lines, and no `_total` after a counter's name.
        counter = f"{_PREFIX}request_count".encode()
        lines = generate_latest(self).replace(counter + b"_total", counter).split(b"\n")
        return b"\n".join(line for line in lines if not line.startswith(b"# HELP"))


def _counter(name: str, labels: list[str], series: Mapping[tuple[str, ...], int]) -> Metric:
    family = CounterMetricFamily(name, "", labels=labels)
    for key, count in series.items():
        family.add_metric(key, count)
    return family


def _histogram(
    name: str, labels: list[str], series: Mapping[tuple[str, ...], _Histogram]
) -> Metric:
    family = HistogramMetricFamily(name, "", labels=labels)
    for key, histogram in series.items():
        bounds = [*(f"{bound:g}" for bound in histogram.bounds), "+Inf"]
        buckets = list(zip(bounds, accumulate(histogram.counts), strict=True))
        family.add_metric(key, buckets, histogram.total)
    return family
