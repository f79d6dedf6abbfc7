"""The page's tabs, and what each can show and do."""

from collections.abc import Callable

from reviewflow.web.labelling import Labelling
from reviewflow.web.releases import Releases
from reviewflow.web.site import Site
from reviewflow.web.traffic import Traffic
from reviewflow.web.trying import Trying


class Tabs:
    def __init__(self, site: Site) -> None:
        self.site = site
        trying, traffic, releases = Trying(site), Traffic(site), Releases(site)
        label, audit = Labelling(site, "label"), Labelling(site, "audit")
        self._closers = [trying.close, traffic.close, label.close, audit.close]
        self.views: dict[str, Callable[..., str]] = {
            "try": trying.show,
            "label": label.show,
            "audit": audit.show,
            "traffic": traffic.show,
            "releases": releases.show,
            "canary": releases.show_canary,
        }
        self.actions: dict[str, Callable[..., str]] = {
            "try": trying.answer,
            "traffic": traffic.renew,
            "promote": releases.promote,
            "rollback": releases.rollback,
            "canary": releases.canary,
            **{
                f"{tab.name}/{action.__name__}": action
                for tab in (label, audit)
                for action in (tab.answer, tab.skip, tab.undo, tab.renew)
            },
        }

    def close(self) -> None:
        for close in self._closers:
            close()
