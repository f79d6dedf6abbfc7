"""The one `run_fn`: fit a model of any family, then write the export and the training record."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
from tfx.utils import io_utils

from reviewflow.components.trainer.classic.fit import fit_classic
from reviewflow.components.trainer.evidence.fit import fit_evidence
from reviewflow.components.trainer.export import export
from reviewflow.components.trainer.family import Fitted, Job
from reviewflow.components.trainer.history import write_projector_files
from reviewflow.components.trainer.memory import reusing_memory
from reviewflow.components.trainer.settings import check_family
from reviewflow.components.tuner.trials import TUNED_FILE
from reviewflow.transform.settings import Family

FAMILIES: dict[Family, Callable[[Job], Fitted]] = {"classic": fit_classic, "evidence": fit_evidence}


def fit(job: Job) -> Fitted:
    check_family(job.text, job.model, job.training)
    keras.utils.set_random_seed(job.training.seed)
    with reusing_memory():
        return FAMILIES[job.model.family](job)


def run_fn(
    job: Job,
    positive_label: str | None,
    serving_model_dir: str,
    model_run_dir: str,
    tuned: dict[str, Any],
) -> None:
    """`tuned` holds those of the job's settings that the Tuner chose, by dotted key."""
    fitted = fit(job)
    fitted.history.notes |= {f"tuned {key}": value for key, value in tuned.items()}
    job.report("exporting", 1.0)
    # Written locally and then copied, since artifacts may be on any file system.
    with TemporaryDirectory() as model, TemporaryDirectory() as record:
        export(fitted.scorer, job.transform_graph, job.classes, positive_label, Path(model))
        if tuned:
            Path(model, TUNED_FILE).write_text(json.dumps(tuned), encoding="utf-8")
        fitted.history.write(Path(record))
        write_projector_files(Path(record), fitted.words, fitted.word_vectors)
        io_utils.copy_dir(model, serving_model_dir)
        io_utils.copy_dir(record, model_run_dir)
