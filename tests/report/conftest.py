import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import reviewflow
from tests.quick import quick_settings
from tests.reviews import reviews, write_csv

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


# Not for the session: Playwright keeps an event loop running, which would upset asyncio tests.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_FLAGS)


@dataclass(frozen=True)
class Hostile:
    """A workspace in which all that the user wrote is markup."""

    workspace: Path
    markup: dict
    results: dict


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    root = tmp_path_factory.mktemp("hostile")
    markup = {
        part: f"\"'><script>window.ran='{part}'</script><img src=x onerror=window.ran=1>"
        for part in ("review", "label", "slice")
    } | {"file": "\"><script>window.ran='file'<script>.csv"}
    rows = reviews(1000)
    names = dict(zip(sorted({label for _, label in rows}), [markup["label"], "שלילי"], strict=True))
    rows = [
        (f"{markup['review']} {text[-900:]}", names[label], [markup["slice"], "x" * 200][n % 2])
        for n, (text, label) in enumerate(rows)
    ]
    data = write_csv(root / markup["file"], rows, ("text", "label", "shop"))

    def run(overrides, push=True):
        settings = quick_settings({"gate.slices": ["shop"]} | overrides)
        return reviewflow.run(data, workspace=root / "workspace", settings=settings, push=push)

    held = run({}, push=False)
    reviewflow.promote(held.run, workspace=root / "workspace")
    refused = run({"training.epochs": 1, "gate.min_recall": {markup["label"]: 1}})
    assert (held.outcome, refused.outcome) == ("held", "refused")
    return Hostile(root / "workspace", markup, {"held": held, "refused": refused})
