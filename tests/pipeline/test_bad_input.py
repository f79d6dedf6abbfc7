"""Mistakes get one clear message and exit status 2, before TFX loads."""

import json

import pytest

import reviewflow
from reviewflow.cli.app import COMMANDS, main
from reviewflow.errors import SettingsError
from reviewflow.settings.schema import load_settings, parse_assignments
from tests.quick import cli
from tests.reviews import reviews, write_csv

HEAVY = {"tfx", "tensorflow", "apache_beam"}


def imported(done):
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = reviews(200, source="rotten_tomatoes")
    write_csv(tmp_path / "good.csv", rows)
    write_csv(tmp_path / "few.csv", rows[:15])
    write_csv(tmp_path / "one.csv", [(text, "fine") for text, _ in rows])
    (tmp_path / "empty").mkdir()
    (tmp_path / "project/logs").mkdir(parents=True)
    (tmp_path / "broken.toml").write_text("[gate\n")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run absent.csv", "absent.csv"),
        ("run empty", "no data files"),
        ("run good.csv --text body", "body"),
        ("run good.csv --slice shop", "shop"),
        ("run good.csv --set gate.min_acuracy=0.9", "Did you mean gate.min_accuracy?"),
        ("run good.csv --set gate.min_accuracy=90", "less than or equal to 1"),
        ("run good.csv --set gate.min_recall.urgent=0.9", "'urgent', but the classes are"),
        ("run good.csv --set labels.positive=yes", "'yes', but the classes are"),
        ("run good.csv --set name=../up", "name cannot be"),
        ("run good.csv --set metadata.url=mysql://a:b@localhost/c", "REVIEWFLOW_METADATA_PASSWORD"),
        ("run good.csv --preset lsmt", "no preset 'lsmt'"),
        ("run good.csv --config broken.toml", "not TOML"),
        ("run good.csv --workspace project", "already holds logs"),
        ("run good.csv --workspace a[1]", "as a pattern"),
        ("run one.csv", "class"),
        ("run few.csv", "rows"),
        ("status", "no workspace"),
        ("evaluate good.csv", "no workspace"),
    ],
)
def test_one_clear_message(folder, capsys, arguments, words):
    with pytest.raises(SystemExit) as stopped:
        main(arguments.split())
    printed = capsys.readouterr()
    assert (stopped.value.code, printed.out) == (2, "")
    assert words in printed.err


def test_the_last_check_still_comes_before_tfx(folder):
    done = cli("run", "good.csv", "--set", "labels.positive=yes", python_flags=["-X", "importtime"])
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert not imported(done) & HEAVY


def test_help_lists_every_command_and_loads_nothing_heavy():
    done = cli("--help", python_flags=["-X", "importtime"])
    assert all(name in done.stdout for names in COMMANDS.values() for name in names)
    assert not imported(done) & {*HEAVY, "numpy", "pyarrow", "pydantic"}


def test_a_workspace_of_a_later_format_is_left_alone(tmp_path):
    (tmp_path / "workspace.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(reviewflow.InputError, match="Upgrade"):
        reviewflow.status(workspace=tmp_path)


def test_overrides_beat_the_file_which_beats_the_preset(folder):
    (folder / "reviewflow.toml").write_text('preset = "lstm"\n[training]\nepochs = 2\nseed = 5\n')
    overrides = parse_assignments(["training.seed=7", "labels.positive=01"])
    settings = load_settings(overrides=overrides)
    assert (settings.training.batch_size, settings.training.epochs) == (128, 2)
    assert (settings.training.seed, settings.labels.positive) == (7, "01")
    with pytest.raises(SettingsError, match="KEY=VALUE"):
        parse_assignments(["training.seed"])


def test_every_public_name_loads():
    assert all(callable(getattr(reviewflow, name)) for name in reviewflow.__all__)
