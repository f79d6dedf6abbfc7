"""KerasTuner's oracles, asked for one trial after another."""

from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from typing import Any

import keras_tuner

from reviewflow.models.tuning.settings import Range, Space, TuneSettings
from reviewflow.models.tuning.trials import Trial

_TUNERS = {
    "grid": keras_tuner.GridSearch,
    "random": keras_tuner.RandomSearch,
    "bayesian": keras_tuner.BayesianOptimization,
}
_DEFAULT_TRIALS = 20


def trial_count(tune: TuneSettings, space: Space) -> int:
    """The most trials that the search can make."""
    points: float = 1
    for values in space.values():
        points *= float("inf") if isinstance(values, Range) else len(values)
    return int(min(points, tune.trials or (points if tune.search == "grid" else _DEFAULT_TRIALS)))


def search(
    tune: TuneSettings, space: Space, seed: int, run_trial: Callable[[dict[str, Any]], Trial]
) -> Iterator[Trial]:
    """The same seed and scores give the same trials, so a search is resumed by replaying it."""
    count = trial_count(tune, space)
    extra = {"num_initial_points": max(3, count // 3)} if tune.search == "bayesian" else {}
    with TemporaryDirectory() as scratch:
        oracle = _TUNERS[tune.search](
            hypermodel=lambda _: None,
            objective=keras_tuner.Objective("score", "max"),
            hyperparameters=_hyperparameters(space),
            max_trials=count,
            max_consecutive_failed_trials=count + 1,
            seed=seed + 1,  # 0 would mean unseeded
            directory=scratch,
            **extra,
        ).oracle
        oracle.verbose = 0
        while (asked := oracle.create_trial("tuner")).status == "RUNNING":
            drawn = asked.hyperparameters.values
            trial = run_trial({key: _value(space[key], drawn[key]) for key in space})
            yield trial
            if trial.score is not None:
                oracle.update_trial(asked.trial_id, {"score": trial.merit})
            asked.status = "FAILED" if trial.score is None else "COMPLETED"
            oracle.end_trial(asked)


def _hyperparameters(space: Space) -> keras_tuner.HyperParameters:
    hyperparameters = keras_tuner.HyperParameters()
    for key, values in space.items():
        if not isinstance(values, Range):
            # By place, since a Choice holds only scalars of one type.
            hyperparameters.Choice(key, list(range(len(values))))
            continue
        whole = isinstance(values.min, int) and isinstance(values.max, int)
        declare = hyperparameters.Int if whole else hyperparameters.Float
        declare(key, values.min, values.max, sampling="log" if values.log else "linear")
    return hyperparameters


def _value(values: list[Any] | Range, drawn: Any) -> Any:
    if not isinstance(values, Range):
        return values[drawn]
    if isinstance(drawn, float):
        return min(max(float(f"{drawn:.3g}"), values.min), values.max)
    return int(drawn)
