"""Fits a model of any family, and writes the export and the training record."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras

from reviewflow.memory import reusing_memory
from reviewflow.models.classic.fit import fit_classic
from reviewflow.models.evidence.fit import fit_evidence
from reviewflow.models.export import export
from reviewflow.models.family import Fitted, Job
from reviewflow.models.settings import check_family
from reviewflow.models.training.log import write_projector_files
from reviewflow.models.tuning.trials import TUNED_FILE
from reviewflow.storage import copy_folder, locate
from reviewflow.transform.settings import Family

FAMILIES: dict[Family, Callable[[Job], Fitted]] = {"classic": fit_classic, "evidence": fit_evidence}


def fit(job: Job) -> Fitted:
    check_family(job.text, job.model, job.training)
    keras.utils.set_random_seed(job.training.seed)
    with reusing_memory():
        return FAMILIES[job.model.family](job)


def write_outputs(
    job: Job,
    fitted: Fitted,
    positive_label: str | None,
    tuned: dict[str, Any],
    serving_model_dir: str,
    model_run_dir: str,
) -> None:
    """`tuned` holds those of the job's settings that the Tuner chose, by dotted key."""
    if job.replicas.count > 1:
        fitted.history.notes["replicas"] = job.replicas.count
    fitted.history.notes |= {f"tuned {key}": value for key, value in tuned.items()}
    job.report("exporting", 1.0)
    # Written locally and then copied, since artifacts may be on any file system.
    with TemporaryDirectory() as model, TemporaryDirectory() as record:
        export(fitted.scorer, job.transform_graph, job.classes, positive_label, Path(model))
        if tuned:
            Path(model, TUNED_FILE).write_text(json.dumps(tuned), encoding="utf-8")
        fitted.history.write(Path(record))
        write_projector_files(Path(record), fitted.words, fitted.word_vectors)
        copy_folder(Path(model), locate(serving_model_dir))
        copy_folder(Path(record), locate(model_run_dir))
