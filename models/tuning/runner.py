"""Runs trials within the time budget, and remembers them across an interruption."""

import time
from typing import Any

import keras
from pydantic import ValidationError

from reviewflow import progress
from reviewflow.errors import DataError, SettingsError
from reviewflow.features import VALIDATION
from reviewflow.models.job import Fitted
from reviewflow.models.order import Order
from reviewflow.models.training.replicas import Replicas
from reviewflow.models.training.truth import read_labels
from reviewflow.models.tuning.trials import TRIALS, Trial
from reviewflow.storage import Location, write_file
from reviewflow.tasks.decision import Decision
from reviewflow.tasks.metrics import scores_of


class _OutOfTimeError(Exception):
    pass


class TrialRunner:
    """`journal` is a file of finished trials, which are then not run again."""

    def __init__(self, order: Order, journal: Location, count: int, budget_seconds: float) -> None:
        self._order, self._journal = order, journal
        self._count, self._budget_seconds = count, budget_seconds
        examples = order.uris["examples"]
        self._labels = read_labels(examples, [VALIDATION])
        if not self._labels:
            raise DataError("There are no validation rows to tune on. Add more labelled rows.")
        self._finished = TRIALS.validate_json(journal.read_bytes()) if journal.exists() else []
        self.trials: list[Trial] = []

    def out_of_time(self, running_seconds: float = 0.0) -> bool:
        spent = sum(trial.seconds for trial in self.trials) + running_seconds
        return spent > self._budget_seconds and any(t.score is not None for t in self.trials)

    def __call__(self, values: dict[str, Any]) -> Trial:
        trial = next((old for old in self._finished if old.values == values), None)
        trial = trial or self._run(values)
        if trial not in self.trials:
            self.trials.append(trial)
        return trial

    def _run(self, values: dict[str, Any]) -> Trial:
        started, done = time.perf_counter(), len(self.trials)

        def report(detail: str, fraction: float) -> None:
            if self.out_of_time(time.perf_counter() - started):
                raise _OutOfTimeError
            place = f"trial {done + 1} of {self._count}"
            progress.report("Tuner", f"{place}, {detail}", (done + fraction) / self._count)

        trial = Trial(values=values, lower_is_better=self._order.recipe.metric == "mae")
        keras.backend.clear_session()
        try:
            order = Order(recipe=self._order.recipe.changed(values), uris=self._order.uris)
            trial.score, trial.loss = self._judge(order.fit(Replicas(), report, trial=True))
        except ValidationError as error:
            trial.fault = error.errors()[0]["msg"].removeprefix("Value error, ")
        except SettingsError as error:
            trial.fault = str(error)
        except _OutOfTimeError:
            return Trial(values=values, seconds=time.perf_counter() - started, fault="Out of time.")
        trial.seconds = time.perf_counter() - started
        self._finished.append(trial)
        write_file(self._journal, TRIALS.dump_json(self._finished))
        return trial

    def _judge(self, fitted: Fitted) -> tuple[float, float]:
        recipe, probabilities = self._order.recipe, fitted.validation_probabilities
        task = recipe.task
        answers = Decision(task, fitted.scorer.answer_weights).labels(probabilities)
        score = getattr(scores_of(self._labels, answers, task), recipe.metric)
        loss = task.mean_loss(task.encode(self._labels), probabilities)
        return score, loss
