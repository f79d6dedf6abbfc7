import json
import tomllib
from pathlib import Path

import pytest
from tfx.types import standard_artifacts

from reviewflow import progress
from reviewflow.api.tune import tune
from reviewflow.cli.app import main
from reviewflow.components.tuner.component import Tuner
from reviewflow.errors import InputError, SettingsError
from reviewflow.models.classic.family import Classic
from reviewflow.models.tuning.search import search
from reviewflow.models.tuning.settings import TuneSettings
from reviewflow.models.tuning.trials import RESULTS_FILE, TRIALS, Trial, best_of
from reviewflow.settings.schema import load_settings, parse_assignments
from reviewflow.store.releases import Release
from tests.quick import QUICK_FLAGS, quick_settings
from tests.reviews import reviews, write_csv
from tests.trainer.stages import artifact, small

RATE = "training.learning_rate"


def searched(score, seed=0, **options):
    settings = TuneSettings(**options)
    return list(search(settings, settings.space, seed, lambda v: Trial(values=v, score=score(v))))


def test_a_grid_tries_every_point_once_even_after_failures():
    space = {"model.dense": [[], [4], [16, 16], [4]], "model.mask": [True, False]}
    points = [tuple(trial.values.values()) for trial in searched(lambda _: None, space=space)]
    assert points == [(dense, mask) for dense in ([], [4], [16, 16]) for mask in (True, False)]


def test_a_random_search_stays_in_range_and_follows_its_seed():
    space = {RATE: {"min": 1e-4, "max": 1, "log": True}, "training.epochs": {"min": 1, "max": 3}}
    first, again, other = (
        searched(lambda _: 0.5, seed, search="random", space=space) for seed in (0, 0, 1)
    )
    assert len(first) == 20
    assert first == again != other
    assert {trial.values["training.epochs"] for trial in first} == {1, 2, 3}
    rates = sorted(trial.values[RATE] for trial in first)
    assert 1e-4 <= rates[0] < 1e-3 < 0.1 < rates[-1] <= 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_bayesian_search_closes_in_on_the_peak():
    space = {"model.dropout": {"min": 0.0, "max": 0.9}}
    trials = searched(
        lambda values: -((values["model.dropout"] - 0.3) ** 2),
        search="bayesian",
        space=space,
        trials=7,
    )
    assert best_of(trials).values["model.dropout"] == pytest.approx(0.3, abs=0.02)


def run_tuner(folder, transformed, execution="1", **options):
    outputs = {
        key: artifact(kind, folder / key / execution)
        for key, kind in (
            ("best_hyperparameters", standard_artifacts.HyperParameters),
            ("tuner_results", standard_artifacts.TunerResults),
        )
    }
    recipe = transformed.order(small()).recipe
    Tuner.execute(
        None, **transformed.inputs, recipe=recipe, tune=TuneSettings(**options), **outputs
    )
    return TRIALS.validate_json(Path(outputs["tuner_results"].uri, RESULTS_FILE).read_bytes())


def test_an_interrupted_search_repeats_no_finished_trial(tmp_path, transformed, monkeypatch):
    space = {RATE: [1e-6, 1e30, 0.01]}

    def interrupt_the_third(event):
        if event.detail.startswith("trial 3"):
            raise KeyboardInterrupt

    with progress.listening(interrupt_the_third), pytest.raises(KeyboardInterrupt):
        run_tuner(tmp_path, transformed, space=space)
    fitted, fit = [], Classic.fit
    monkeypatch.setattr(
        Classic, "fit", lambda self, job: fitted.append(job.training) or fit(self, job)
    )
    trials = run_tuner(tmp_path, transformed, "2", space=space)

    assert [training.learning_rate for training in fitted] == [0.01]
    assert [trial.values[RATE] for trial in trials] == space[RATE]
    assert "diverged" in trials[1].fault
    assert trials[0].score < 0.6 < trials[2].score


def test_the_time_budget_ends_the_search_once_there_is_a_result(tmp_path, transformed):
    trials = run_tuner(tmp_path, transformed, space={RATE: [1e30, 0.01, 0.02]}, minutes=1e-6)
    assert [trial.score is None for trial in trials] == [True, False]


def test_a_search_in_which_every_trial_fails_says_why(tmp_path, transformed):
    with pytest.raises(SettingsError, match=r"No trial finished.*diverged"):
        run_tuner(tmp_path, transformed, space={RATE: [1e30]})


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("text.length=[10, 20]", "text.length cannot be searched"),
        ("training.validation_share=[0.1, 0.2]", "validation_share cannot be searched"),
        ("model.pretrained=['auto', 'none']", "model.pretrained cannot be searched"),
        ("training.epoch=[1]", "Did you mean training.epochs"),
        ("training.epochs=[1, 0]", "training.epochs cannot be 0"),
        ("training.epochs=3", "needs a list"),
        ("training.epochs=[]", "needs a list"),
        ("training.epochs={min = 1, max = 3}", "a grid needs a list"),
        ("model.vectors=['absent.txt']", "Cannot read absent.txt"),
    ],
)
def test_a_bad_space_is_refused_before_any_work(tmp_path, assignment, message):
    overrides = parse_assignments([f"tune.space.{assignment}"])
    with pytest.raises(SettingsError, match=message):
        settings = load_settings(preset="lstm", overrides=overrides)
        tune("unread.csv", workspace=tmp_path / "workspace", settings=settings)
    assert not (tmp_path / "workspace").exists()


def test_an_existing_config_is_never_overwritten(tmp_path):
    (tmp_path / "mine.toml").write_text("# mine")
    with pytest.raises(InputError, match="it exists"):
        tune("unread.csv", settings=quick_settings(), save=tmp_path / "mine.toml")


def test_a_config_may_leave_its_keys_unquoted():
    space = tomllib.loads("training.epochs = [1]\nmodel.l2 = {min = 0.0, max = 1.0}")
    assert list(TuneSettings(search="random", space=space).space) == ["training.epochs", "model.l2"]


@pytest.mark.slow
def test_the_default_model_is_searched_over_the_default_space(tmp_path):
    data = write_csv(tmp_path / "reviews.csv", reviews(1000))
    settings = load_settings(overrides={"tune.trials": 4, "spans.settle_seconds": 0})
    result = tune(data, workspace=tmp_path / "workspace", settings=settings)
    assert result.outcome == "pushed"
    assert result.trials[0].values == {RATE: None, "training.epochs": None}
    assert [trial.score > 0.7 for trial in result.trials] == [True] * 4

    again = tune(data, workspace=tmp_path / "workspace", settings=settings)
    assert (again.outcome, again.trials) == ("unchanged", result.trials)


def test_the_winner_is_trained_gated_pushed_and_saved(tmp_path, capsys):
    data = write_csv(tmp_path / "reviews.csv", reviews(1000))
    workspace, config = tmp_path / "workspace", tmp_path / "best.toml"
    flags = ["--vary", f"{RATE}=[1e-7, 0.003]", "--save", config, "--workspace", workspace]
    with pytest.raises(SystemExit, match="0"):
        main(["tune", *map(str, [data, *QUICK_FLAGS, *flags])])
    lines = capsys.readouterr().out.splitlines()
    assert lines[2].split()[:2] == ["2", "0.003"] and lines[2].split()[-1] == "best"
    assert any(line.startswith("Pushed version 1.") for line in lines)
    extras = workspace / "serving/reviews/1/assets.extra"
    assert json.loads((extras / "tuned.json").read_text()) == {RATE: 0.003}
    assert Release.read(extras.parent).settings["training"]["learning_rate"] == 0.003
    saved = load_settings(config)
    assert (saved.training.learning_rate, saved.model.dense) == (0.003, [50])
