"""A running server with a canary."""

import asyncio
import itertools
import math
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from reviewflow.api.canary_status import canary_status
from reviewflow.serving import protos, tensors
from reviewflow.serving.client import Client
from reviewflow.serving.server.inference.limits import weigh
from reviewflow.serving.server.inference.predict import prepare_predict
from reviewflow.serving.server.inference.servable import ROW_VERSIONS
from reviewflow.serving.server.traffic.canary import Canary
from reviewflow.serving.server.versions.loading import Loader
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.traffic.trials import Ending, Limits, Trial, Trials
from reviewflow.store.canaries import end_trial
from tests.serving.servers import eventually
from tests.traffic.exports import start

TEXTS = [f"{word} film {n}" for n in range(200) for word in ("good", "meh")]
_numbers = itertools.count(2)


def rows(server, texts, name="reviews", path=""):
    code, body = server.rest(f"{name}{path}:predict", {"instances": texts})
    assert code == 200, body
    return body["predictions"]


def is_loaded(server, name):
    return server.rest(f"{name}/labels/canary/metadata")[0] == 200


@pytest.fixture
def trying(served, made):
    def trying(export=made.rival, name="reviews", **fields):
        trials = start(served.workspace, name, export, next(_numbers), **fields)
        eventually(lambda: is_loaded(served, name))
        return trials, trials.newest().version

    yield trying
    for name in ("reviews", "tags"):
        end_trial(Trials(served.workspace, name), Ending(state="stopped"))
        eventually(lambda: not is_loaded(served, name))  # noqa: B023


def status_after(trials, texts):
    eventually(lambda: canary_status(trials).texts + canary_status(trials).skipped >= texts)
    return canary_status(trials)


def test_a_text_goes_to_one_side_however_it_is_sent(served, trying):
    trials, number = trying(share=0.3)
    answers = rows(served, TEXTS)
    versions = [row["version"] for row in answers]
    assert set(versions) == {1, number}
    assert versions.count(number) / len(TEXTS) == pytest.approx(0.3, abs=0.07)
    for text, row in zip(TEXTS, answers, strict=True):
        own = rows(served, [text], path=f"/versions/{row['version']}")[0]
        given = dict(zip(row["classes"], row["probabilities"], strict=True))
        assert row["label"] == own["label"]
        alone = dict(zip(own["classes"], own["probabilities"], strict=True))
        assert given == pytest.approx({"neutral": 0} | alone)
        assert row["classes"] == ["negative", "positive", "neutral"]
    for text, version in zip(TEXTS[:20], versions, strict=False):
        assert served.predict("reviews", {"text": [text]}).model_spec.version.value == version
    mixed = served.predict("reviews", {"text": TEXTS[::-1]}, output_filter=["label"])
    assert not mixed.model_spec.HasField("version")
    assert list(mixed.outputs["version"].int64_val) == versions[::-1]
    examples = {"signature_name": "classify", "examples": [{"text": text} for text in TEXTS]}
    assert served.rest("reviews:classify", examples)[1]["versions"] == versions
    with Client(served.address) as client:
        assert [answer.version for answer in client.predict(TEXTS)] == versions

    trials.save(trials.newest().model_copy(update={"share": 0.6}))
    eventually(lambda: [row["version"] for row in rows(served, TEXTS)] != versions)
    wider = [row["version"] for row in rows(served, TEXTS)]
    assert all(new == number for old, new in zip(versions, wider, strict=True) if old == number)


def test_it_is_no_version_to_anyone_who_does_not_ask_for_it(served, trying):
    trying(share=1)
    assert [path.name for path in (served.workspace.serving / "reviews").iterdir()] == ["1"]
    assert served.states("reviews") == {1: "AVAILABLE"}
    assert rows(served, ["meh"], path="/versions/1")[0]["label"] == "negative"
    assert rows(served, ["meh"], path="/labels/canary")[0]["label"] == "neutral"
    explained = served.predict("reviews", {"text": ["good"]}, signature_name="explain")
    assert explained.model_spec.version.value == 1, "The rival has no such signature."


def test_status_and_metrics_count_each_side(served, trying):
    trials, number = trying()
    answers = rows(served, TEXTS)
    own = [row["label"] for row in answers if row["version"] == number]
    status = status_after(trials, len(own))
    assert (status.requests, status.texts, status.errors) == (1, len(own), 0)
    assert status.disagreement == own.count("neutral") / len(own)
    assert [(c.live, c.canary) for c in status.changes] == [("negative", "neutral")]
    assert 0 < status.latency_ms.median <= status.latency_ms.p95
    page = served.http("/monitoring/prometheus/metrics")[1]
    labels = f'label="neutral",model_name="reviews",version="{number}"'
    assert f"reviewflow_predictions_total{{{labels}}} {own.count('neutral')}.0" in page


def test_a_shadow_changes_no_answer(served, trying):
    before = rows(served, TEXTS)
    trials, _ = trying(share=0, shadow=True)
    assert rows(served, TEXTS) == before
    status = status_after(trials, len(TEXTS))
    assert (status.texts + status.skipped, status.share) == (len(TEXTS), 0)
    assert status.disagreement == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("word", "shadow"), [("fragile", False), ("void", False), ("void", True)])
def test_one_that_fails_costs_no_request_and_is_withdrawn(served, trying, word, shadow):
    trials, _ = trying(share=1 - shadow, shadow=shadow)
    for _ in range(10):
        (row,) = rows(served, [f"good {word}"])
        assert (row["label"], row.get("version", 1)) == ("positive", 1)
    eventually(lambda: canary_status(trials).state == "withdrawn")
    assert canary_status(trials).errors >= 6
    assert "version" not in rows(served, ["meh"])[0]
    records = [path.read_text() for path in trials.home.rglob("*.json")]
    assert not any(word in text for text in [*records, served.log()])


def test_a_request_that_is_bad_for_both_is_not_held_against_it(served, trying):
    trials, number = trying(share=1)
    for _ in range(10):
        assert served.rest("reviews:predict", {"instances": ["fragile poison"]})[0] == 400
    assert rows(served, ["good"])[0]["version"] == number
    assert status_after(trials, 1).errors == 0


def test_too_much_disagreement_withdraws_it_if_there_is_a_limit(served, trying):
    trials, _ = trying(limits=Limits(max_disagreement=0.2))
    rows(served, TEXTS)
    eventually(lambda: canary_status(trials).state == "withdrawn")
    assert "the limit is 20.0%" in canary_status(trials).reason


def test_one_that_does_not_load_is_withdrawn(served, made, tmp_path):
    broken = shutil.copytree(made.rival, tmp_path / "broken")
    (broken / "saved_model.pb").write_bytes(b"half")
    trials = start(served.workspace, "reviews", broken, next(_numbers))
    eventually(lambda: canary_status(trials).state == "withdrawn")
    assert "failed to load" in canary_status(trials).reason
    assert "version" not in rows(served, ["good"])[0]


def test_tags_and_joined_columns(served, trying, made):
    trials, number = trying(made.more, "tags")
    sent = [{"title": f"plot {n}", "body": "music" * (n % 2)} for n in range(60)]
    answers = rows(served, sent, "tags")
    for n, row in enumerate(answers):
        assert row["classes"] == ["acting", "plot", "music"]
        assert row["chosen"] == [False, True, row["version"] == number and bool(n % 2)]
    whole = rows(served, [f"{row['title']}\n{row['body']}" for row in sent], "tags")
    assert whole == answers
    status = status_after(trials, 2 * sum(row["version"] == number for row in answers))
    assert [(c.live, c.canary) for c in status.changes] == [("plot", "music + plot")]


@pytest.mark.parametrize("key", ["instances", "inputs"])
def test_a_row_that_lacks_a_joined_column_is_told_which(served, key):
    sent = [{"title": "Dull"}] if key == "instances" else {"title": ["Dull"]}
    code, body = served.rest("tags:predict", {key: sent})
    assert code == 400
    assert 'lacks "body"' in body["error"] or "Missing named input: body" in body["error"]


def test_a_slow_one_leaves_time_to_send_the_live_answer(made):
    async def ask():
        loader = Loader(ServerSettings())
        live, rival = await loader.load("a", 1, made.counter), await loader.load("a", 2, made.rival)

        class Stuck:
            def choose(self, _):
                return self

            async def run(self, *_, **__):
                await asyncio.sleep(math.inf)

            def __enter__(self): ...
            def __exit__(self, *_): ...

        trial = Trial(run=2, pipeline_run="2", version=2, live_version=1, share=1, shadow=False)
        canary = Canary(trial, replace(rival, queues=Stuck()))
        request = protos.PredictRequest()
        tensors.fill_proto(request.inputs["text"], tensors.strings([b"meh"]))
        inference = prepare_predict(live.model, request)
        part = canary.part_of(live.model, inference, weigh(live.model, inference))
        answered = await live.queues.choose([0]).run(inference.feeds, inference.fetches, math.inf)
        running, deadline = asyncio.sleep(0, answered), time.monotonic() + 0.5
        values, _ = await canary.beside(running, live.model, inference, part, deadline)
        await asyncio.gather(live.unload(), rival.unload())
        return values[ROW_VERSIONS], canary.scores.tally.errors

    versions, errors = asyncio.run(ask())
    assert (np.ravel(versions).tolist(), errors) == ([1], 1)
