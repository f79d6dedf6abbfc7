"""The Trainer under tf.distribute, as chief of a `reviewflow worker`, in a private network."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import reviewflow
from reviewflow import progress
from reviewflow.components.cluster import roles
from reviewflow.components.cluster.place import EXPOSED_VARIABLE, Place, host_and_port
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.pipeline.runs.command import PROGRAM
from tests.cluster.network import run_in_private_network
from tests.reviews import reviews, write_csv

CHIEF, WORKER = "127.0.0.1:2222", "127.0.0.1:2223"


def tf_config(role, index=0, **cluster):
    cluster = cluster or {"chief": [CHIEF], "worker": [WORKER]}
    return json.dumps({"cluster": cluster, "task": {"type": role, "index": index}})


@contextmanager
def as_chief():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TF_CONFIG", tf_config("chief"))
        yield patch


@contextmanager
def with_a_worker(status=0, command=(*PROGRAM, "worker"), **variables):
    """The worker must end by itself, with that status."""
    environment = os.environ | {"TF_CONFIG": tf_config("worker")} | variables
    with subprocess.Popen(command, env=environment) as process, as_chief():
        try:
            yield psutil.Process(process.pid)
            assert process.wait(timeout=120) == status
        finally:
            process.kill()
    assert not [c for c in psutil.net_connections("tcp") if c.status == psutil.CONN_LISTEN]


def transformed_reviews(folder):
    from tests.trainer.stages import small, transform

    rows = reviews(1201, source="rotten_tomatoes")
    # A last batch of one row, which leaves a machine with none.
    return transform(folder, small(), {"train": rows[:901], "validation": rows[901:]})


def push_the_default_model(folder):
    data, said = write_csv(Path(folder, "reviews.csv"), reviews(1500)), []
    with with_a_worker(), progress.listening(said.append):
        result = reviewflow.run(data, workspace=Path(folder, "workspace"))
    assert result.outcome == "pushed"
    assert result.accuracy > 0.8
    assert "2 machines have joined" in [p.detail for p in said if p.stage == "Trainer"]


def test_two_machines_push_the_default_model(tmp_path):
    run_in_private_network(push_the_default_model, tmp_path)


def take_the_steps_of_one_process(folder):
    from reviewflow.models.training.checkpoints import read_variables
    from tests.trainer.stages import small, train

    transformed, vectors = transformed_reviews(Path(folder)), Path(folder, "vectors.txt")
    vectors.write_text("film 1 2\ngood 3 4\n")
    settings = small("lstm", training__refit=True, model__vectors=vectors)
    alone = train(Path(folder, "alone"), settings, transformed)
    with with_a_worker():
        together = train(Path(folder, "together"), settings, transformed)
    assert together.history["notes"]["replicas"] == 2
    assert together.history["notes"]["words with a pretrained vector"].startswith("2 of")
    for ours, theirs in zip(together.history["epochs"], alone.history["epochs"], strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)
    weights = read_variables(str(together.export))
    for name, wanted in read_variables(str(alone.export)).items():
        np.testing.assert_allclose(weights[name], wanted, atol=2e-3, err_msg=name)


def test_two_machines_take_the_steps_of_one_process(tmp_path):
    run_in_private_network(take_the_steps_of_one_process, tmp_path)


def name_each_fault(folder):
    from tests.trainer.stages import small, train

    folder = Path(folder)
    transformed = transformed_reviews(folder)

    with as_chief() as patch, pytest.raises(ReviewflowError, match=f"Nothing answers at {WORKER}"):
        patch.setattr(roles, "_JOIN_SECONDS", 1)
        train(folder / "absent", small(), transformed)

    diverging = small(training__optimizer="sgd", training__learning_rate=1e30)
    with with_a_worker(status=2), pytest.raises(InputError, match="Training diverged"):
        train(folder / "diverged", diverging, transformed)

    (folder / "sitecustomize.py").write_text("import reviewflow; reviewflow.__version__ = '0.0.1'")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    with (
        with_a_worker(status=1, PYTHONPATH=path),
        pytest.raises(
            ReviewflowError, match=rf"{WORKER} can't train. .*0\.0\.1.* Install the same"
        ),
    ):
        train(folder / "other code", small(), transformed)

    hiding = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', folder]
    with (
        with_a_worker(status=1, command=[*hiding, *PROGRAM, "worker"]),
        pytest.raises(ReviewflowError, match=f"{WORKER} can't train. It can't see"),
    ):
        train(folder / "unshared", small(), transformed)

    def interrupt(said):
        if said.detail.startswith("epoch"):
            raise KeyboardInterrupt

    def kill(said):
        if said.detail.startswith("epoch"):
            for member in worker.children():
                member.kill()

    endless = small(training__epochs=10_000, training__early_stopping=0)
    with (
        with_a_worker(status=1) as worker,
        progress.listening(kill),
        pytest.raises(ReviewflowError, match=f"Nothing answers at {WORKER}"),
    ):
        train(folder / "killed", endless, transformed)
    with with_a_worker(status=1), progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        train(folder / "stopped", endless, transformed)


@pytest.mark.slow
def test_each_fault_is_named(tmp_path):
    run_in_private_network(name_each_fault, tmp_path)


def refuse_to_be_reachable_beyond_the_address():
    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    ip("link add eth0 type veth peer name eth1")
    ip("address add 10.0.0.2/24 dev eth0")
    ip("address add fe80::2/64 dev eth0 nodad")
    pod = Place(["10.0.0.1:2222", "10.0.0.2:2222"], 1)
    pod.require_unexposed()

    for role, start in [
        ("worker", reviewflow.worker),
        ("chief", lambda: roles.train_as_chief(Place.from_environment(), None, None, None)),
    ]:
        os.environ["TF_CONFIG"] = tf_config(role)
        with pytest.raises(InputError, match=r"but at 10\.0\.0\.2, fe80::2 too"):
            start()

    ip("address add 10.9.0.2/24 dev eth1")
    with pytest.raises(InputError, match=r"but at 10\.9\.0\.2 too"):
        pod.require_unexposed()
    os.environ[EXPOSED_VARIABLE] = "1"
    pod.require_unexposed()


def test_no_machine_is_reachable_beyond_its_address():
    run_in_private_network(refuse_to_be_reachable_beyond_the_address)


def listen_everywhere():
    import tensorflow as tf

    server = tf.distribute.Server({"worker": [CHIEF]})
    socket.create_connection(("127.0.0.2", 2222)).close()
    assert server.target


@pytest.mark.slow
def test_tensorflow_still_ignores_the_host_that_it_is_given():
    """Once this fails, `require_unexposed` can go."""
    run_in_private_network(listen_everywhere)


@pytest.mark.parametrize(
    ("config", "place"),
    [
        ("", None),
        (tf_config("chief", chief=["a:1"]), None),
        (tf_config("worker", 1, worker=["b:1", "c:1"], chief=["a:1"]), (["a:1", "b:1", "c:1"], 2)),
        (tf_config("worker", 0, worker=["b:1", "c:1"]), (["b:1", "c:1"], 0)),
    ],
)
def test_the_chief_comes_first(config, place, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    assert Place.from_environment() == (place and Place(*place))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "needs TF_CONFIG"),
        ("{cluster}", "Invalid JSON"),
        (tf_config("worker", worker=["alone", "a:1"]), "not HOST:PORT"),
        (tf_config("worker", worker=["http://a:1", "a:1"]), "not HOST:PORT"),
        (tf_config("worker", worker=["a:1", "a:1"]), "an address twice"),
        (tf_config("worker", worker=["a:1"], ps=["b:1"]), "cluster ps"),
        (tf_config("worker", 1), "not in its cluster"),
        (tf_config("chief"), "Start `reviewflow run` here"),
    ],
)
def test_a_bad_tf_config(config, cause, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(InputError, match=cause):
        reviewflow.worker()


def test_an_ipv6_address():
    assert host_and_port("[::1]:2222") == ("::1", 2222)
