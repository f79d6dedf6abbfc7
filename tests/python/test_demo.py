"""The demo's own steps. tests/test_docs.py runs it whole."""

import pytest

from reviewflow.api import demo
from reviewflow.pipeline.runs.request import open_request
from tests.quick import quick_settings


def test_a_new_workspace_keeps_its_artifacts_where_the_settings_say(tmp_path, monkeypatch):
    def open_only(data, workspace, settings):
        raise SystemExit(open_request(data, workspace, settings)[0].artifacts_url)

    monkeypatch.setattr(demo, "packaged_reviews", lambda: [("fine", "positive")])
    monkeypatch.setattr(demo, "run", open_only)
    settings = quick_settings({"artifacts.url": str(tmp_path / "shared")})
    with pytest.raises(SystemExit, match="shared"):
        demo.demo(workspace=tmp_path / "workspace", settings=settings)
