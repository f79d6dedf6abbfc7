"""Prometheus metrics: upstream's, under its names, and what our models predict."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from reviewflow.serving.server.inference.answers import Answers
from reviewflow.serving.server.inference.servable import Servable
from reviewflow.serving.server.traffic.canaries import Canaries
from reviewflow.serving.server.traffic.request_logs import RequestLogs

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

    def __init__(self, known_models: Container[str], logs: RequestLogs, canaries: Canaries) -> None:
        self._logs, self._canaries = logs, canaries
        self._known = known_models
        self._unknown: set[str] = set()
        self._requests: Counter[tuple[str, ...]] = Counter()
        self._latency: dict[tuple[str, ...], _Histogram] = defaultdict(_Histogram)
        self._runtime: dict[tuple[str, ...], _Histogram] = defaultdict(_Histogram)
        self._labels: dict[tuple[str, ...], Counter[str]] = {}
        self._unsure: Counter[tuple[str, ...]] = Counter()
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

    def predictions(self, model: Servable, answers: Answers) -> None:
        assert model.card is not None
        key = (model.name, str(model.version))
        if key not in self._labels:
            if len(self._labels) >= _MAX_VERSIONS:
                oldest = next(iter(self._labels))
                del self._labels[oldest], self._scores[oldest], self._unsure[oldest]
            self._labels[key] = Counter(dict.fromkeys(model.card.classes, 0))
            self._scores[key] = _Histogram(_SCORES)
        counts, histogram = self._labels[key], self._scores[key]
        self._unsure[key] += answers.unsure
        for labels, score in zip(answers.labels, answers.scores, strict=True):
            for label in labels:
                counts[label] += 1
            histogram.add(score)

    def collect(self) -> Iterator[Metric]:
        yield _counter(f"{_PREFIX}request_count", ["model_name", "status"], self._requests)
        by_api, by_version = ["model_name", "API"], ["model_name", "version"]
        yield _histogram(f"{_PREFIX}request_latency", [*by_api, "entrypoint"], self._latency)
        yield _histogram(f"{_PREFIX}runtime_latency", [*by_api, "runtime"], self._runtime)
        labels = {
            (*key, label): count
            for key, counts in self._labels.items()
            for label, count in counts.items()
        }
        yield _counter("reviewflow_predictions", [*by_version, "label"], labels)
        yield _histogram("reviewflow_prediction_score", by_version, self._scores)
        yield _counter("reviewflow_unsure_predictions", by_version, self._unsure)
        records = Counter[tuple[str, ...]]()
        for name, written, dropped in self._logs.counts():
            records.update({(name, "written"): written, (name, "dropped"): dropped})
        yield _counter("reviewflow_request_log_records", ["model_name", "outcome"], records)
        tallies: dict[tuple[str, ...], int] = {
            (name, str(canary.trial.version), counted): getattr(canary.scores.tally, counted)
            for name, canary in self._canaries.by_name.items()
            for counted in ("requests", "errors", "compared", "differed")
        }
        yield _counter("reviewflow_canary", [*by_version, "count"], tallies)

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
