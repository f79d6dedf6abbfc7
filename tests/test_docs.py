"""The README's commands run, and the docs' links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from reviewflow.api import demo
from reviewflow.cli.app import main
from tests.reviews import reviews, write_csv

ROOT = Path(__file__).parent.parent


def call(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    return stopped.value.code


def test_the_readmes_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "packaged_reviews", lambda: reviews(5000))
    assert call("demo") == 0
    assert re.search(r"negative \(.*%\)  The plot is nothing", capsys.readouterr().out)

    write_csv(tmp_path / "reviews.csv", reviews(800, skip=5000))
    lines = re.findall(r"^reviewflow (.*)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert [call(*shlex.split(line, comments=True)) for line in lines] == [0] * 5
    assert "version 1 is live" in capsys.readouterr().out
    assert call("demo", "--workspace", "mine") == 2


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    ]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []
