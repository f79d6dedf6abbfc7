"""The three stages of a run. `run` does them in one process, and an orchestrator in many."""

import gc
import logging
import re
import sys
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from reviewflow import progress
from reviewflow.digests import code_version, digest_of
from reviewflow.errors import CAUSE_HEADING, DataError, ReviewflowError, TaggedDataError
from reviewflow.gate.verdict import Verdict
from reviewflow.gpu import share_gpu_memory
from reviewflow.pipeline.intake.admission import Intake
from reviewflow.pipeline.intake.repeats import foregone
from reviewflow.pipeline.runs.command import Runner
from reviewflow.pipeline.runs.interrupts import honouring_ctrl_c
from reviewflow.pipeline.runs.request import RunRequest
from reviewflow.pipeline.runs.results import RunResult, result_of
from reviewflow.quiet import chatter_to
from reviewflow.reports.writing import report_run
from reviewflow.settings.fingerprints import settings_digest
from reviewflow.settings.schema import with_overrides
from reviewflow.settings.search_space import searched_files
from reviewflow.settings.stored import dotted
from reviewflow.store.artifacts import claim
from reviewflow.store.drift import DriftReport
from reviewflow.store.history import History
from reviewflow.store.locking import abandoned, disk_is_full
from reviewflow.store.records import Run, RunOutcome, now
from reviewflow.store.retention import prune
from reviewflow.store.versions import live_version
from reviewflow.workspace import FORMAT_VERSION

_log = logging.getLogger(__name__)
_CLASS_WORDS = {"single": "classes", "multiple": "tags", "ordered": "steps of a scale"}


def begin(history: History, request: RunRequest) -> Run | RunResult:
    """Read and check the data, without TFX. Gives a recorded run, or a result if none is needed."""
    try:
        return _begin(history, request)
    except TaggedDataError:
        if request.settings.labels.kind:
            raise
    # Only reading shows that the texts have tags, and then every span must be read for them.
    settings = with_overrides(request.settings, {"labels.kind": "multiple"})
    return _begin(history, replace(request, settings=settings))


def _begin(history: History, request: RunRequest) -> Run | RunResult:
    started, settings = time.perf_counter(), request.settings
    everything = history.runs()
    earlier = [run for run in everything if run.name == settings.name]
    live = live_version(history, settings.name)
    intake = Intake(history, settings, earlier[-1] if earlier else None, live)
    try:
        spans = intake.spans(request.data)
    except DataError as error:
        # A setting that the user did not give this time may be the cause.
        error.args = ("\n".join([*request.notes, str(error)]),)
        raise
    eval_span = intake.extra(request.eval_data, "test")
    unlabelled = intake.extra(request.unlabelled, "unsup")

    model_key = digest_of(
        [span.digest for span in spans if span.state == "used"],
        unlabelled and unlabelled.digest,
        settings_digest(settings.data, settings.labels, settings.split),
        settings_digest(settings.text, settings.model, settings.training),
        settings.gate.metric,
        *([settings.abstain] if settings.abstain.model_dump(exclude_defaults=True) else []),
        request.tuning and (settings.tune, searched_files(settings)),
    )
    run = Run(
        id=max((run.id for run in everything), default=0) + 1,
        name=settings.name,
        settings=settings,
        keys_in_file=list(dotted(settings.chosen.in_file or {})),
        notes=list(request.notes),
        format=FORMAT_VERSION,
        code_version=code_version(),
        spans=spans,
        eval_span=eval_span,
        unlabelled=unlabelled,
        push=request.push,
        tuning=request.tuning,
        stepwise=request.stepwise,
        live_version=live.number if live else None,
        model_key=model_key,
        fingerprint=digest_of(
            model_key, eval_span and eval_span.digest, settings.gate, code_version()
        ),
    )

    def repeat() -> RunResult | None:
        if not (known := foregone(run, earlier, live, history)):
            return None
        outcome, reasons, like = known
        if like is run:
            return _conclude(history, run, "refused", reasons)
        return result_of(history.workspace, run, outcome, reasons, like)

    if result := repeat():
        return result

    from reviewflow.pipeline.intake.encoders import settle_encoders
    from reviewflow.pipeline.intake.preflight import prepare

    prepare(history.workspace, run, settings, live)
    if not settle_encoders(history.workspace, run):
        # Not the model that the settings ask for, so a later run tries again.
        run.model_key, run.fingerprint = digest_of(run.model_key), digest_of(run.fingerprint)
        if result := repeat():
            return result
    for old in earlier:
        if old.outcome == "running":
            history.save_run(abandoned(old, history.releases(old.name)))
    run.seconds["Read"] = round(time.perf_counter() - started, 3)
    history.save_run(run)
    claim(history.workspace, run.name, run.pipeline_run_id)
    progress.report("Read", _describe(run), finished=True)
    return run


def _describe(run: Run) -> str:
    summary = next(span.summary for span in reversed(run.spans_that_are("used")) if span.summary)
    return (
        f"{run.rows.kept:,} rows, {len(run.classes)} {_CLASS_WORDS[run.kind]}; "
        f"text from {summary.text_column!r}, label from {summary.label_column!r}"
    )


def execute(
    history: History, run: Run, runner: Runner = "local", skip: Container[str] = ()
) -> None:
    """Run the components under BeamDagRunner, or under LocalDagRunner less those in `skip`."""
    compiled = load(history, run)
    if runner == "beam":
        from reviewflow.pipeline.runs.beam import run_on_beam

        return run_on_beam(compiled, lambda name: step(history, run, name))

    from reviewflow.pipeline.runs.compiling import node_names, run_node

    for name in node_names(compiled):
        if name not in skip:
            with step(history, run, name):
                run_node(compiled, name)
    return None


def load(history: History, run: Run) -> Any:
    """Import TFX and compile the run's pipeline."""
    share_gpu_memory()
    with step(history, run, "Imports"):
        with _sparing_the_collector():
            from reviewflow.pipeline.runs.compiling import compile_run
        return compile_run(history, run)


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """TFX's imports make millions of lasting objects, which each collection would go through."""
    if "tfx.components" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def step(history: History, run: Run, name: str) -> Iterator[None]:
    """Time a step and log its chatter. Record a failure, and raise it as a ReviewflowError."""
    log, started = history.workspace.log(run.id), time.perf_counter()
    progress.report(name)
    try:
        with chatter_to(log), honouring_ctrl_c():
            try:
                yield
            except Exception:
                _log.exception("%s failed", name)
                raise
    except KeyboardInterrupt:
        history.save_run(abandoned(run, history.releases(run.name)))
        raise
    except Exception as error:
        explained = _explain(error, name, log)
        run.outcome, run.reasons, run.finished = "failed", [explained.without_texts], now()
        # On a full disk these can fail too; the next run then records this one as interrupted.
        with suppress(Exception):
            prune(history, run.name, run.settings.retention)
        with suppress(Exception):
            history.save_run(run)
        raise explained from error
    run.seconds[name] = round(time.perf_counter() - started, 3)
    history.save_run(run)
    progress.report(name, finished=True)


def _explain(error: Exception, name: str, log: Path) -> ReviewflowError:
    message = re.sub(r" \[while running .*", "", str(error), flags=re.DOTALL)
    takes_a_message = type(error).__init__ in (Exception.__init__, DataError.__init__)
    if isinstance(error, ReviewflowError) and takes_a_message:
        return type(error)(message)
    if disk_is_full(error, log.parent.parent):
        return ReviewflowError(f"The disk filled up during {name}. Free some space and run again.")
    return ReviewflowError(
        f"{name} failed: {type(error).__name__}. The live model is as it was. "
        f"The details are in {log}.{CAUSE_HEADING} {message.strip()[:500]}"
    )


def finish(history: History, run: Run) -> RunResult:
    """Record the verdict of a run whose components have ended, write its report, and tidy up."""
    outputs = history.outputs(run)
    if (missing := outputs.unfinished(pushing=run.push)) or not outputs.evaluation:
        raise ReviewflowError(
            f"Run {run.id} has not been through {', '.join(missing or ['Evaluator'])}."
        )
    verdict = Verdict.read(outputs.evaluation)
    run.accuracy, run.judged_rows = verdict.candidate.accuracy, verdict.candidate.rows
    run.figures = verdict.candidate.figures
    run.serving_fault, run.serving = outputs.serving_fault, outputs.serving
    history.save_releases(run.name)
    if drift := outputs.drift:
        found = DriftReport.read(drift).features
        run.notes += [f"Drift: {feature.description}" for feature in found if feature.drifted]
    if run.serving_fault:
        failed = [] if verdict.blessed else verdict.reasons
        return _conclude(history, run, "refused", [run.serving_fault, *failed])
    if not verdict.blessed:
        advice = f"If the change is deliberate, put it live with: reviewflow promote {run.id}"
        way_forward = [advice] if run.live_version else []
        return _conclude(history, run, "refused", [*verdict.reasons, *way_forward])
    if run.serving and run.serving.too_dear:
        reason = (
            f"It takes over {run.settings.gate.max_serving_cost:g} times the live model's time or "
            f"memory to serve (gate.max_serving_cost). To put it live: reviewflow promote {run.id}"
        )
        return _conclude(history, run, "held", [*verdict.reasons, reason])
    if not run.push:
        trial = f"Try it on live traffic with: reviewflow canary {run.id} --share 0.05"
        ways = [trial] * bool(run.live_version) + [f"Put it live with: reviewflow promote {run.id}"]
        return _conclude(history, run, "held", [*verdict.reasons, *ways])
    run.version = outputs.pushed_version
    if run.version is None:
        reason = (
            f"Version {history.workspace.live_version(run.name)} went live while this run was "
            "under way, so its model was not pushed. Run again to compare it with that version."
        )
        return _conclude(history, run, "refused", [reason])
    return _conclude(history, run, "pushed", verdict.reasons)


def _conclude(history: History, run: Run, outcome: RunOutcome, reasons: list[str]) -> RunResult:
    assert outcome != "unchanged"
    run.outcome, run.reasons, run.finished = outcome, reasons, now()
    history.save_run(run)
    prune(history, run.name, run.settings.retention)
    report_run(history, run)
    return result_of(history.workspace, run, outcome, reasons, run)
