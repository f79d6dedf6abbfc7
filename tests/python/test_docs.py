"""The code and the table of functions in docs/python.md."""

import re

import pytest

import reviewflow
from reviewflow.cli.app import COMMANDS
from tests.quick import PRESET, QUICK
from tests.reviews import reviews, write_csv
from tests.serving.test_docs import DOCS, blocks


@pytest.mark.slow
def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "reviews.csv", reviews(1600), ("review", "verdict"))
    settings = [f'preset = "{PRESET}"', *(f"{key} = {value}" for key, value in QUICK.items())]
    (tmp_path / "reviewflow.toml").write_text("\n".join(settings))
    code = "\n".join(blocks("python.md", "python"))
    exec(code.replace("TextClassifier()", f"TextClassifier({PRESET!r}, {QUICK})"), {})
    printed = capsys.readouterr().out.splitlines()
    assert (printed[0], printed[-1][:7]) == ("pushed 1", "refused")


def test_the_table_has_every_command_and_only_real_functions():
    table = (DOCS / "python.md").read_text("utf-8").partition("| Command | Function")[2]
    listed = set()
    for commands, functions in re.findall(r"(?m)^\| (`.*?) \| (.*) \|$", table):
        listed.update(names := re.findall(r"`(\w+)`", commands))
        for name in re.findall(r"`(\w+)`", functions) or names:
            assert callable(getattr(reviewflow, name))
    assert listed == {name for names in COMMANDS.values() for name in names}
