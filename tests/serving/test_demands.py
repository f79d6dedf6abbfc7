"""A model that is far dearer to serve than the live one is held."""

import reviewflow
from reviewflow.cli.summaries import describe_run
from reviewflow.serving import probe
from reviewflow.serving.demands import is_surely_slower
from tests.quick import quick_settings


def test_only_a_steady_excess_counts():
    live = [0.002] * 20
    assert is_surely_slower([0.02, 0.03] * 10, live, 3)
    assert not is_surely_slower([0.005] * 20, live, 3)
    assert not is_surely_slower([0.002] * 18 + [0.3] * 2, live, 3)


def test_a_live_model_that_cannot_serve_does_not_stop_its_successor(exports, tmp_path):
    found = probe.probe(exports.counter, ["good", "bad"], live=tmp_path, most_ratio=3)
    assert (found.fault, found.demands.live, found.demands.too_dear) == (None, None, False)


def test_a_dearer_model_is_held_until_it_is_promoted(trained, workspace, monkeypatch):
    assert trained.first.serving.live is None
    assert trained.second.serving.live.megabytes > 100
    # Both servers are real. Every second timing is the candidate's, and is made 100 ms longer.
    timed, delays = probe._Served.seconds_for, iter([0.1, 0] * 1000)
    monkeypatch.setattr(probe._Served, "seconds_for", lambda *given: timed(*given) + next(delays))
    settings = quick_settings({"gate.max_serving_cost": 2.5})
    result = reviewflow.run(trained.data, workspace=workspace, settings=settings)
    assert (result.outcome, result.live_version, result.exit_status) == ("held", 2, 0)
    assert "over 2.5 times" in describe_run(result)
    assert str(result.serving) in describe_run(result)
    assert str(result.serving) in result.report.read_text()
    assert reviewflow.run(trained.data, workspace=workspace, settings=settings).run == result.run
    assert reviewflow.promote(result.run, workspace=workspace).version == 3
