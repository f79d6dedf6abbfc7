"""The tab for comparing runs, and for canaries, promotions and rollbacks."""

from reviewflow.api.canary import canary
from reviewflow.api.operations import promote, rollback
from reviewflow.api.status import status
from reviewflow.errors import InputError
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.releases import Release
from reviewflow.tasks.scores import METRIC_NAMES, Metric, figure
from reviewflow.web.comparison import compare
from reviewflow.web.rendering import render
from reviewflow.web.site import Site


class Releases:
    def __init__(self, site: Site) -> None:
        self._site = site

    def show(self, run: int | None = None, against: int | None = None, *, done: str = "") -> str:
        """By default, the newest judged run that is not live is set against the live one."""
        site = self._site
        found = status(**site.where)
        live = next((one for one in found.versions if one.version == found.live_version), None)
        release = Release.read(site.workspace.export(site.name)) if live else None
        kept = {one.version: one for one in found.versions if one.kept}
        judged = [one.id for one in reversed(found.runs) if one.accuracy is not None]
        if against not in judged:
            against = live.run if live and live.run in judged else next(iter(judged[1:]), None)
        if run not in judged:
            run = next((number for number in judged if number != against), None)
        history = History(site.workspace)
        return render(
            "releases.html",
            site=site,
            status=found,
            live=live,
            headlines={one.id: _headline(one) for one in history.runs(site.name)},
            previous=kept.get(release.previous or 0) if release else None,
            judged=judged,
            comparison=compare(history, run, against) if run and against else None,
            done=done,
        )

    def show_canary(self) -> str:
        return render("canary.html", canary=status(**self._site.where).canary)

    def promote(self, run: int) -> str:
        self._require_own(run)
        release = promote(run, workspace=self._site.workspace.root)
        return self.show(done=f"The model of run {run} is live as version {release.version}.")

    def rollback(self, version: int) -> str:
        release = rollback(version, **self._site.where)
        return self.show(done=f"Version {version} is live again, as version {release.version}.")

    def canary(
        self,
        run: int | None = None,
        percent: float | None = None,
        shadow: bool = False,
        stop: bool = False,
    ) -> str:
        if percent is not None and not 0 < percent <= 100:
            raise InputError("Give a share above 0%, and at most 100%.")
        share = None if percent is None or shadow else percent / 100
        found = canary(run, share=share, shadow=shadow, stop=stop, **self._site.where)
        if not found:
            raise InputError("There has been no canary. Name a run to start one.")
        return self.show(
            found.run, done=f"{'Stopped' if stop else 'Set'} the canary of run {found.run}."
        )

    def _require_own(self, run: int) -> None:
        if (name := History(self._site.workspace).run(run).name) != self._site.name:
            raise InputError(f"Run {run} trained the model {name!r}, not {self._site.name!r}.")


def _headline(run: Run) -> tuple[str, str]:
    """The name and value of the score that suits its kind of label."""
    metrics: tuple[Metric, ...] = ("micro_f1", "mae")
    for metric in metrics:
        if (value := getattr(run.figures, metric)) is not None:
            return METRIC_NAMES[metric], figure(value, metric)
    return "accuracy", "–" if run.accuracy is None else figure(run.accuracy)
