import json
from dataclasses import replace

import pytest

import reviewflow
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from tests.quick import cli


def step(name, workspace, run=3):
    return reviewflow.run_step(name, run, workspace=workspace).state


def test_steps_can_fail_and_be_repeated(command, trained, workspace, monkeypatch):
    from reviewflow.components import pusher

    # Only the gate changes, so that the model comes from the cache.
    assignments = [*command.assignments, "gate.tolerance=0.02"]
    command = replace(command, data=[trained.data], assignments=assignments)
    needed = [name for name in COMPONENTS if name != "DriftValidator"]
    begun = reviewflow.begin_run(command)
    assert (begun.run, begun.steps) == (3, [*needed, "finish"])
    with pytest.raises(InputError, match="first go through ExampleGen"):
        step("StatisticsGen", workspace)
    for name in needed[:-1]:
        assert [step(name, workspace), step(name, workspace)] == ["done", "already done"]
    with pytest.raises(InputError, match="first go through Pusher"):
        reviewflow.finish_run(3, workspace=workspace)

    class Killed(BaseException):
        pass

    def ending_in(error, real=pusher.Pusher.execute):
        def do(executor, **given):
            real(executor, **given)
            (workspace / given["pushed_model"].uri / "half-written").touch()
            raise error

        return do

    for error, raised in [(OSError("lost"), ReviewflowError), (Killed(), Killed)]:
        with monkeypatch.context() as patch, pytest.raises(raised):
            patch.setattr(pusher.Pusher, "execute", ending_in(error))
            step("Pusher", workspace)
    assert list(workspace.rglob("half-written"))
    assert step("Pusher", workspace) == "done"
    assert not list(workspace.rglob("half-written"))

    result = reviewflow.finish_run(3, workspace=workspace)
    assert (result.outcome, result.version) == ("pushed", 3)
    again = cli("step", "finish", "--run=3", "--workspace", workspace, "--json")
    assert json.loads(again.stdout) == result.model_dump(mode="json")
    assert [one.version for one in reviewflow.status(workspace=workspace).versions] == [1, 2, 3]
    assert reviewflow.begin_run(command).result.outcome == "unchanged"


def test_a_run_that_was_overtaken_is_refused(command, workspace):
    reviewflow.begin_run(command)
    assert "Pusher" not in reviewflow.begin_run(replace(command, push=False)).steps
    with pytest.raises(InputError, match="Run 4 has superseded it"):
        step("ExampleGen", workspace)
    assert step("Pusher", workspace, run=4) == "not needed"
    reviewflow.rollback(workspace=workspace)
    with pytest.raises(InputError, match="changed to version 3"):
        step("ExampleGen", workspace, run=4)
    runs = reviewflow.status(workspace=workspace).runs
    assert [run.outcome for run in runs[2:]] == ["interrupted"] * 2


@pytest.mark.parametrize(
    ("name", "run", "message"),
    [("Training", 1, "no step"), ("Trainer", 9, "no run 9"), ("Trainer", 1, "not opened by")],
)
def test_a_step_that_does_not_exist(workspace, name, run, message):
    with pytest.raises(InputError, match=message):
        step(name, workspace, run)
