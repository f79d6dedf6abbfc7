"""Runs trials within the time budget, and remembers them across an interruption."""

import posixpath
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from pydantic import ValidationError

from reviewflow import progress
from reviewflow.errors import DataError, SettingsError
from reviewflow.features import VALIDATION
from reviewflow.gate.metrics import metric_of
from reviewflow.models.family import Fitted
from reviewflow.models.fitting import fit
from reviewflow.models.recipe import Plan
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.replicas import Replicas
from reviewflow.models.tuning.trials import TRIALS, Trial
from reviewflow.transform.keys import CLASS_INDEX


class _OutOfTimeError(Exception):
    pass


class TrialRunner:
    """`journal` is a file of finished trials, which are then not run again."""

    def __init__(
        self, plan: Plan, inputs: dict[str, str], journal: str, count: int, budget_seconds: float
    ) -> None:
        self._plan, self._inputs, self._journal = plan, inputs, journal
        self._count, self._budget_seconds = count, budget_seconds
        examples = inputs["examples"]
        self._labels = read_feature(examples, [VALIDATION], CLASS_INDEX, np.int64).values
        if not len(self._labels):
            raise DataError("There are no validation rows to tune on. Add more labelled rows.")
        self._finished: list[Trial] = []
        if tf.io.gfile.exists(journal):
            with tf.io.gfile.GFile(journal, "rb") as file:
                self._finished = TRIALS.validate_json(file.read())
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

        trial = Trial(values=values)
        keras.backend.clear_session()
        try:
            job = self._plan.changed(values).job(self._inputs, report, Replicas(), trial=True)
            trial.score, trial.loss = self._judge(fit(job))
        except ValidationError as error:
            trial.fault = error.errors()[0]["msg"].removeprefix("Value error, ")
        except SettingsError as error:
            trial.fault = str(error)
        except _OutOfTimeError:
            return Trial(values=values, seconds=time.perf_counter() - started, fault="Out of time.")
        trial.seconds = time.perf_counter() - started
        self._remember(trial)
        return trial

    def _judge(self, fitted: Fitted) -> tuple[float, float]:
        labels, probabilities = self._labels, fitted.validation_probabilities
        answers = np.asarray(fitted.scorer.decide(tf.constant(probabilities, tf.float32)))
        counts = (
            np.bincount(rows, minlength=len(self._plan.classes))
            for rows in (labels[labels == answers], labels, answers)
        )
        score = metric_of(self._plan.metric, *counts)
        right = probabilities[np.arange(len(labels)), labels]
        return float(score), float(-np.log(np.maximum(right, 1e-12)).mean())

    def _remember(self, trial: Trial) -> None:
        self._finished.append(trial)
        tf.io.gfile.makedirs(posixpath.dirname(self._journal))
        with tf.io.gfile.GFile(f"{self._journal}.draft", "wb") as file:
            file.write(TRIALS.dump_json(self._finished))
        tf.io.gfile.rename(f"{self._journal}.draft", self._journal, overwrite=True)
