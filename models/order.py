"""One fit of a model, as a value that another process can carry out."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np
from pydantic import Field

from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.features import EXPORT_FOLDER, FOLD, KEY, NO_FOLD, TRAIN, VALIDATION
from reviewflow.memory import reusing_memory
from reviewflow.model_card import TUNED_FILE, export_in
from reviewflow.models.confidence import Confidence, settle_confidence
from reviewflow.models.export import export
from reviewflow.models.job import Fitted, Job
from reviewflow.models.recipe import Recipe
from reviewflow.models.registry import check_family
from reviewflow.models.tagging import with_thresholds
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.replicas import Replicas
from reviewflow.section import Section
from reviewflow.storage import copy_folder, locate

Reporter = Callable[[str, float], None]


class Order(Section):
    recipe: Recipe
    uris: dict[str, str]
    """Of the Trainer's input and output artifacts, by channel."""
    warm_folds: bool = False
    tuned: dict[str, Any] = Field(default_factory=dict)
    """The settings that the Tuner chose, by dotted key. The recipe has them already."""

    def job(self, replicas: Replicas, report: Reporter, *, trial: bool = False) -> Job:
        recipe = self.recipe
        base = self.uris.get("base_model") if recipe.training.warm_start else None
        return Job(
            self.uris["examples"],
            self.uris["transform_graph"],
            *(recipe.text, recipe.model, recipe.training, recipe.task, recipe.metric),
            report,
            replicas,
            reading=recipe.reading,
            base_model=base and str(export_in(locate(base))),
            warm_folds=self.warm_folds,
            trial=trial,
        )

    def fit(self, replicas: Replicas, report: Reporter, *, trial: bool = False) -> Fitted:
        recipe = self.recipe
        check_family(recipe.text, recipe.model, recipe.training)
        keras.utils.set_random_seed(recipe.training.seed)
        job = self.job(replicas, report, trial=trial)
        with reusing_memory():
            fitted = recipe.family.fit(job)
            return with_thresholds(fitted, job) if recipe.task.tagged else fitted

    def carry_out(self, replicas: Replicas, report: Reporter) -> None:
        """Fit and, on the first worker, write the export and the training log."""
        fitted = self.fit(replicas, report)
        if replicas.worker:
            return
        if replicas.count > 1:
            fitted.log.notes["replicas"] = replicas.count
        fitted.log.notes |= {f"tuned {key}": value for key, value in self.tuned.items()}
        confidence = settle_confidence(fitted, self.recipe, self.uris["examples"])
        report("exporting", 1.0)
        # Written locally and then copied, since artifacts may be on any file system.
        with TemporaryDirectory() as model, TemporaryDirectory() as record:
            export(
                fitted.scorer, confidence, self.uris["transform_graph"], self.recipe, Path(model)
            )
            if self.tuned:
                Path(model, TUNED_FILE).write_text(json.dumps(self.tuned), encoding="utf-8")
            fitted.log.write(Path(record))
            if fitted.word_vectors:
                fitted.word_vectors.write(Path(record))
            if fitted.crossed is not None:
                self._crossed_answers(fitted, confidence).write(Path(record))
            copy_folder(Path(model), locate(self.uris["model"]) / EXPORT_FOLDER)
            copy_folder(Path(record), locate(self.uris["model_run"]))

    def _crossed_answers(self, fitted: Fitted, confidence: Confidence) -> CrossedAnswers:
        keys, folds = (
            read_feature(self.uris["examples"], [TRAIN, VALIDATION], name, np.int64).values
            for name in (KEY, FOLD)
        )
        assert fitted.crossed is not None
        held = folds != NO_FOLD
        familiarity = np.zeros(len(keys)) if fitted.familiarity is None else fitted.familiarity
        familiarity = (familiarity - confidence.least_familiarity).astype(np.float32)
        return CrossedAnswers(keys[held], fitted.crossed[held], familiarity[held])
