"""The Trainer under tf.distribute, with two `reviewflow worker` processes on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import portpicker
import psutil
import pytest

import reviewflow
from reviewflow import progress
from reviewflow.components.cluster import dispatch
from reviewflow.errors import InputError, ReviewflowError, SettingsError
from reviewflow.models.training.checkpoints import read_variables
from reviewflow.settings.distribute import host_and_port
from reviewflow.settings.schema import with_overrides
from tests.reviews import reviews, write_csv
from tests.trainer.stages import small, train, transform


class Workers:
    def __init__(self, stack, artifacts):
        self.addresses = [f"127.0.0.1:{portpicker.pick_unused_port()}" for _ in range(2)]
        self.processes = []
        for address in self.addresses:
            options = ["worker", address, "--artifacts", artifacts]
            process = subprocess.Popen([sys.executable, "-m", "reviewflow.cli", *options])
            stack.enter_context(process)
            stack.callback(process.kill)
            self.processes.append(psutil.Process(process.pid))

    def added_to(self, settings):
        return with_overrides(settings, {"distribute.workers": self.addresses})

    def members(self):
        return [child for process in self.processes for child in process.children()]


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with ExitStack() as stack:
        yield Workers(stack, tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def transformed(tmp_path_factory):
    rows = reviews(1201, source="rotten_tomatoes")
    # A last batch of one row, which leaves a worker with none.
    splits = {"train": rows[:901], "validation": rows[901:]}
    return transform(tmp_path_factory.mktemp("transformed"), small(), splits)


def test_two_workers_push_the_default_model(workers, tmp_path):
    data = write_csv(tmp_path / "reviews.csv", reviews(1500))
    settings, said = workers.added_to(reviewflow.load_settings()), []
    with progress.listening(said.append):
        result = reviewflow.run(data, workspace=tmp_path / "workspace", settings=settings)
    assert result.outcome == "pushed"
    assert result.accuracy > 0.8
    assert any(p.stage == "Trainer" and p.detail.startswith("epoch") for p in said)
    assert workers.members() == []


def test_two_workers_take_the_steps_of_one_process(workers, transformed, tmp_path):
    settings = small("lstm", training__refit=True)
    alone = train(tmp_path / "alone", settings, transformed)
    together = train(tmp_path / "together", workers.added_to(settings), transformed)
    assert together.history["notes"]["replicas"] == 2
    for ours, theirs in zip(together.history["epochs"], alone.history["epochs"], strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)
    weights = read_variables(str(together.export))
    for name, wanted in read_variables(str(alone.export)).items():
        np.testing.assert_allclose(weights[name], wanted, atol=2e-3, err_msg=name)


@pytest.mark.slow
def test_a_killed_worker_is_named_and_the_next_run_works(workers, transformed, tmp_path):
    def kill(said):
        if said.detail.startswith("epoch"):
            for member in workers.processes[1].children():
                member.kill()

    endless = workers.added_to(small(training__epochs=10_000, training__early_stopping=0))
    with progress.listening(kill), pytest.raises(ReviewflowError, match=workers.addresses[1]):
        train(tmp_path / "killed", endless, transformed)
    assert psutil.wait_procs(workers.members(), timeout=30)[1] == []

    vectors = tmp_path / "vectors.txt"
    vectors.write_text("film 1 2\ngood 3 4\n")
    settings = small("lstm", model__vectors=vectors, model__embedding_dropout=0.2)
    again = train(tmp_path / "again", workers.added_to(settings), transformed)
    assert again.history["notes"]["words with a pretrained vector"].startswith("2 of")


@pytest.mark.slow
def test_a_fault_in_the_settings_is_still_the_users(workers, transformed, tmp_path):
    settings = small(training__optimizer="sgd", training__learning_rate=1e30)
    with pytest.raises(InputError, match="Training diverged"):
        train(tmp_path, workers.added_to(settings), transformed)


def test_a_worker_with_other_code_refuses(workers, transformed, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "code_version", lambda: "0.0.1")
    with pytest.raises(ReviewflowError, match=r"the run has 0\.0\.1. Install the same"):
        train(tmp_path, workers.added_to(small()), transformed)


def test_a_worker_outlasts_junk_and_keeps_to_its_artifacts(transformed, tmp_path):
    with ExitStack() as stack:
        others = Workers(stack, tmp_path / "elsewhere")
        for _ in range(2):
            with pytest.raises(ReviewflowError, match="this run's artifacts are elsewhere"):
                train(tmp_path / "elsewhere" / ".." / "run", others.added_to(small()), transformed)
            with dispatch._connect(others.addresses[0]) as stray:
                stray.sendall(b"GET / HTTP/1.1\r\n\r\n")


def test_an_absent_worker_is_named(transformed, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_CONNECT_SECONDS", 0.1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unused.getsockname())
        with pytest.raises(ReviewflowError, match=f"start: reviewflow worker {address}"):
            train(tmp_path, small(distribute__workers=[address]), transformed)


def test_one_worker_under_two_names(transformed, tmp_path):
    settings = small(distribute__workers=["127.0.0.1:2222", "localhost:2222"])
    with pytest.raises(InputError, match=r"names 127\.0\.0\.1:2222 twice"):
        train(tmp_path, settings, transformed)


def test_a_worker_refuses_a_mistyped_url():
    with pytest.raises(SettingsError, match="like gs://BUCKET/FOLDER"):
        reviewflow.worker("127.0.0.1:2222", artifacts="gs:/bucket/runs")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"distribute__workers": ["alone"]}, "not HOST:PORT"),
        ({"distribute__workers": ["http://a:1"]}, "not HOST:PORT"),
        ({"distribute__workers": "a:1,b:1"}, "It takes a list: --set 'distribute.workers="),
        ({"distribute__workers": ["a:1", "a:1"]}, "named twice"),
        ({"distribute__workers": ["a:1"], "distribute__devices": ["GPU:0"]}, "not both"),
    ],
)
def test_bad_settings(given, cause):
    with pytest.raises(SettingsError, match=cause):
        small(**given)


def test_an_ipv6_address():
    assert host_and_port("[::1]:2222") == ("::1", 2222)
