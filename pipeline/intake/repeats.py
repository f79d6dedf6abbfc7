"""Whether a run has anything to do."""

from collections.abc import Sequence

from reviewflow.store.history import History
from reviewflow.store.records import Run, RunOutcome
from reviewflow.store.versions import Version, withdrawn_runs

_NOTHING_NEW = "Nothing is new: the data, the settings and the code are those of run {}."


def foregone(
    run: Run, earlier: Sequence[Run], live: Version | None, history: History
) -> tuple[RunOutcome, list[str], Run | None] | None:
    """The outcome, its reasons and the run that gave it, if training would change nothing.

    The run is `run` itself where there is something to record: newly set-aside data.
    """
    same = _settled_by(run, earlier, live, history)
    usable = run.spans_that_are("used")
    if usable and not same:
        return None
    known = same[2].spans_that_are("set_aside") if same else []
    if aside := _aside(run) - {span.digest for span in known}:
        names = [span.name for span in run.spans_that_are("set_aside") if span.digest in aside]
        reason = f"All the new data was set aside: {', '.join(names)}. Nothing was trained."
        last = earlier[-1] if earlier else None
        recorded = last and last.fingerprint == run.fingerprint and _aside(last) == _aside(run)
        return "refused", [reason], last if recorded else run
    return same or ("unchanged", ["The data is still being written."], None)


def _aside(run: Run) -> set[str]:
    return {span.digest for span in run.spans_that_are("set_aside")}


def _settled_by(
    run: Run, earlier: Sequence[Run], live: Version | None, history: History
) -> tuple[RunOutcome, list[str], Run] | None:
    releases = history.releases(run.name)
    withdrawn = withdrawn_runs(releases)
    if live and live.run and live.run.fingerprint == run.fingerprint:
        return "unchanged", [_NOTHING_NEW.format(live.run.id)], live.run
    if live and not (live.run and live.run.model_key == run.model_key):
        for old in earlier:
            if old.id in withdrawn and old.model_key == run.model_key:
                reason = (
                    f"This data and these settings gave the model of run {old.id}, which was "
                    f"rolled back. To put it live again: reviewflow promote {old.id}"
                )
                return "unchanged", [reason], old

    judged = [
        old for old in earlier if old.classes and old.outcome in ("pushed", "held", "refused")
    ]
    if not judged or judged[-1].fingerprint != run.fingerprint:
        return None
    last = judged[-1]
    if any(release.run == last.id for release in releases):
        return ("unchanged", [_NOTHING_NEW.format(last.id)], last) if live else None
    # A server that failed to start may do better a second time.
    if last.live_version != run.live_version or last.serving_fault:
        return None
    if not history.outputs(last).model:  # Purged, so there is nothing to promote.
        return None
    if last.outcome == "refused":
        return "refused", last.reasons, last
    too_dear = last.serving and last.serving.too_dear
    return None if run.push and not too_dear else ("held", last.reasons, last)
