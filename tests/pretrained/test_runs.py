"""`model.pretrained` in whole runs."""

import pytest

import reviewflow
from reviewflow.models.pretrained.choice import ENGLISH
from reviewflow.settings.fingerprints import settings_digest
from reviewflow.settings.schema import load_settings
from tests.hub import use_hub
from tests.pretrained.tiny import put_in_cache, write_encoder
from tests.reviews import reviews, write_csv


def settings_with(pretrained):
    patient = {"spans.settle_seconds": 0, "gate.max_serving_cost": 1000}
    return load_settings(overrides=patient | {"model.pretrained": pretrained})


@pytest.fixture
def run(tmp_path):
    rows = [(f"{text} {label}", label) for text, label in reviews(400, source="rotten_tomatoes")]
    data, workspace = write_csv(tmp_path / "rows.csv", rows), tmp_path / "workspace"
    return lambda name: reviewflow.run(data, workspace=workspace, settings=settings_with(name))


def test_auto_does_without_until_the_encoder_can_be_had(run, tmp_path, monkeypatch):
    use_hub(monkeypatch, cache=tmp_path / "hub")
    offline = run("auto")
    assert (offline.outcome, offline.pretrained) == ("pushed", None)
    assert any("without a pretrained encoder" in note for note in offline.notes)
    assert run("auto").outcome == "unchanged"

    put_in_cache(tmp_path / "hub", ENGLISH)
    online = run("auto")
    assert (online.outcome, online.pretrained) == ("pushed", ENGLISH.name)
    assert run("auto").pretrained == ENGLISH.name

    workspace = tmp_path / "workspace"
    assert list(workspace.glob("pipeline/*/.encodings/*.npz"))
    reviewflow.purge(workspace=workspace)
    assert not [path for path in workspace.rglob("*") if "encodings" in path.name]


def test_a_named_encoder_that_cannot_be_had_is_an_error(run):
    with pytest.raises(reviewflow.ReviewflowError, match="some/encoder could not be downloaded"):
        run("some/encoder")


def test_a_folder_is_known_by_its_contents_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_encoder(tmp_path / "mine")
    model = settings_with("mine").model
    monkeypatch.chdir("/")
    before = settings_digest(model)
    write_encoder(tmp_path / "mine", seed=1)
    assert settings_digest(model) != before


def test_a_workspace_without_an_encoder_keeps_it_so_and_is_told_how_to_switch(run, tmp_path):
    def told(result):
        return any("--set model.pretrained=auto" in note for note in result.notes)

    assert not told(run("none"))
    unsaid = load_settings(overrides={"training.seed": 1})
    again = reviewflow.run(tmp_path / "rows.csv", workspace=tmp_path / "workspace", settings=unsaid)
    assert told(again)
    assert again.pretrained is None
