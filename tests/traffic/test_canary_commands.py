"""A canary beside runs, promotions, rollbacks, retention and purges."""

import shutil
from dataclasses import replace

import pytest
from filelock import FileLock

import reviewflow
from reviewflow.cli.app import main
from reviewflow.errors import InputError
from reviewflow.model_card import ModelCard
from reviewflow.serving.client import Client
from reviewflow.serving.traffic.trials import Trials
from reviewflow.workspace import Workspace, versions_in
from tests.quick import cli_json, quick_settings
from tests.reviews import reviews, write_csv
from tests.serving.servers import eventually, serving
from tests.stored.archives import unpack
from tests.stored.rows import stored_rows


@pytest.fixture(params=[2])
def held(request, tmp_path):
    """Version 3 is live, and run 3 is held."""
    return unpack(request.param, tmp_path)


def printed(capsys, *words):
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))
    return capsys.readouterr().out


@pytest.mark.parametrize("held", [1], indirect=True)
def test_from_held_to_live_under_traffic(held, capsys):
    texts = [text for text, _ in stored_rows(4)]
    assert "reviewflow canary 3" in printed(capsys, "status", "--workspace", held)
    started = cli_json("canary", 3, "--share", 0.5, "--workspace", held)
    assert (started["run"], started["share"], started["version"]) == (3, 0.5, 4)
    assert versions_in(held / "serving/reviews") == [1, 2, 3]
    with (
        serving(f"--workspace={held}", "--log-requests") as server,
        Client(server.address) as client,
    ):
        sides = [answer.version for answer in client.predict(texts)]
        assert set(sides) == {3, 4}
        eventually(lambda: reviewflow.canary(workspace=held).texts == sides.count(4))
        assert "Disagreement" in printed(capsys, "status", "--workspace", held)
        eventually(lambda: reviewflow.status(workspace=held).request_logs)
        watched = reviewflow.monitor(workspace=held)
        assert (watched.rows, watched.scored, watched.drifted) == (len(texts), len(texts), False)

        explained = client.explain(texts[:20])
        for version in (3, 4):
            with Client(server.address, version=version) as pinned:
                row = sides.index(version)
                assert dict(explained[row]) == pytest.approx(
                    dict(pinned.explain(texts[row])[0]), abs=1e-4
                )

        assert reviewflow.promote(3, workspace=held).version == 4
        eventually(lambda: client.predict(texts).version == 4)
        ended = reviewflow.status(workspace=held).canary
        assert (ended.state, ended.share) == ("promoted", 0)

        client.predict(["A secret remark."])
        reviewflow.purge(workspace=held)
        client.predict(["After the purge."])
        server.process.terminate()
        server.process.wait(60)
    kept = b"".join(path.read_bytes() for path in held.rglob("*") if path.is_file())
    assert (b"A secret remark." in kept, b"After the purge." in kept) == (False, True)


def test_it_can_be_changed_and_stopped_while_a_run_has_the_workspace(held):
    assert reviewflow.canary(workspace=held) is None
    first = reviewflow.canary(shadow=True, workspace=held)
    assert (first.run, first.share, first.shadow) == (3, 0, True)
    with FileLock(Workspace(held).lock):
        changed = reviewflow.canary(3, share=0.2, max_errors=0.1, workspace=held)
        assert (changed.share, changed.shadow, changed.started) == (0.2, False, first.started)
        assert changed.limits.max_errors == 0.1
        assert reviewflow.canary(stop=True, workspace=held).state == "stopped"
    assert not list(held.glob("canaries/**/saved_model.pb"))
    again = reviewflow.canary(3, workspace=held)
    assert (again.state, again.share, again.version) == ("running", 0.05, 4)


def test_a_rollback_ends_it_and_no_other_model_gets_its_number(held):
    reviewflow.canary(3, workspace=held)
    assert reviewflow.rollback(2, workspace=held).version == 5
    ended = reviewflow.canary(workspace=held)
    assert (ended.state, ended.reason) == ("superseded", "Version 5 went live, by a rollback.")
    assert reviewflow.promote(3, workspace=held).version == 6


def test_a_purge_stops_it_and_erases_its_model(held):
    reviewflow.canary(3, workspace=held)
    assert reviewflow.purge(workspace=held).canaries == [3]
    assert reviewflow.canary(workspace=held).state == "stopped"
    assert not list(held.glob("canaries/**/model"))
    with pytest.raises(InputError, match="no longer kept"):
        reviewflow.canary(3, workspace=held)


def test_retention_spares_it_and_a_push_ends_it(trained, workspace, tmp_path):
    data = shutil.copytree(trained.data, tmp_path / "data")
    settings = quick_settings({"retention.runs": 1})
    reviewflow.rollback(workspace=workspace)
    tried = reviewflow.canary(trained.second.run, workspace=workspace)
    trials = Trials(Workspace(workspace), "reviews")
    write_csv(data / "week-3.csv", reviews(300, skip=2000))
    held = reviewflow.run(data, workspace=workspace, settings=settings, push=False)
    assert (held.outcome, reviewflow.canary(workspace=workspace).state) == ("held", "running")
    assert trials.export(trials.newest()).is_dir()
    pushed = reviewflow.run(data, workspace=workspace, settings=settings)
    assert (pushed.outcome, pushed.version) == ("pushed", tried.version + 1)
    assert reviewflow.canary(workspace=workspace).state == "superseded"
    assert not trials.export(trials.newest()).exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"run": 1}, "already live"),
        ({"run": 9}, "There is no run 9"),
        ({"run": 3, "share": 5}, "0.05 is 5%"),
        ({"run": 3, "share": 0}, "above 0"),
        ({"run": 3, "share": float("nan")}, "above 0"),
        ({"run": 3, "share": 0.1, "shadow": True}, "not both"),
        ({"run": 3, "stop": True}, "--stop takes no run"),
        ({"run": 3, "timeout_seconds": 0}, "--timeout"),
        ({"run": 3, "model": "other"}, "trained the model 'reviews'"),
    ],
)
def test_what_cannot_be_is_refused(held, arguments, message):
    with pytest.raises(InputError, match=message):
        reviewflow.canary(**arguments, workspace=held)
    assert reviewflow.canary(workspace=held) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [({"kind": "multiple"}, "with tags"), ({"text_columns": ["a", "b"]}, "reads 'a' and 'b'")],
)
def test_it_must_take_the_same_calls_as_the_live_model(held, change, message):
    live = Workspace(held).export("reviews")
    replace(ModelCard.read(live), **change).write(live)
    with pytest.raises(InputError, match=message):
        reviewflow.canary(3, workspace=held)
