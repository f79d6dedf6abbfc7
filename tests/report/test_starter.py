import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reviewflow
from reviewflow.errors import DataError, InputError
from reviewflow.settings.reference import reference, toml_value
from reviewflow.settings.schema import Settings, fields_of, load_settings
from tests.quick import cli
from tests.reviews import reviews, write_csv


@pytest.fixture
def data(tmp_path):
    return write_csv(tmp_path / "reviews.csv", reviews(60), ("Review", "Sentiment"))


def test_the_command_writes_a_short_file_that_names_the_columns(data, tmp_path):
    done = cli("init", data, "--preset", "lstm", "--set", "gate.tolerance=0.02", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    config = tmp_path / "reviewflow.toml"
    expected = {"data.text": "review", "data.label": "sentiment", "gate.tolerance": 0.02}
    assert load_settings(config) == load_settings(preset="lstm", overrides=expected)
    assert len(config.read_text().splitlines()) < 40


def test_a_file_is_replaced_only_when_told(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = Path("reviewflow.toml")
    config.write_text("mine, and not even TOML")
    with pytest.raises(InputError, match="--force"):
        reviewflow.init(data)
    with pytest.raises(DataError):
        reviewflow.init(write_csv(tmp_path / "bare.csv", [["a few words"]], ["text"]), force=True)
    assert config.read_text() == "mine, and not even TOML"
    reviewflow.init(data, force=True)
    assert load_settings().data.label == "sentiment"


def test_names_stay_values_and_every_suggestion_can_be_switched_on(tmp_path):
    column, label = 'a "b" \\ + c', 'z"\n[gate]\nmin_score = 1 \x1b\x7f'
    rows = [(text, ["plain", label][n % 2]) for n, (text, _) in enumerate(reviews(40))]
    data, config = write_csv(tmp_path / "odd.csv", rows, (column, "label")), tmp_path / "c.toml"
    overrides = {"data.text": [column], "labels.map.plain": "a.b"}
    written = reviewflow.init(data, config=config, overrides=overrides)
    assert load_settings(config) == load_settings(overrides=overrides | {"data.label": "label"})

    config.write_text(re.sub(r'(?m)^# (\w+ = ["\d]\S*(.*")?)$', r"\1", config.read_text()))
    settings = load_settings(config)
    assert settings.labels.positive == list(written.labels)[1]
    assert (settings.gate.min_accuracy, settings.gate.min_score) == (0.8, None)


def test_columns_are_left_open_where_files_may_differ(data, tmp_path):
    other = write_csv(tmp_path / "other.csv", reviews(60, skip=60))
    written = reviewflow.init([data, other], config=tmp_path / "c.toml")
    assert load_settings(written.path).data == Settings().data


@given(
    st.recursive(
        st.text() | st.integers() | st.booleans() | st.floats(allow_nan=False),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=5,
    )
)
def test_any_value_survives_as_one_line_of_toml(value):
    assert "\n" not in toml_value(value)
    assert tomllib.loads(f"v = {toml_value(value)}") == {"v": value}


def test_every_setting_is_described():
    assert [key for key, field in fields_of(Settings) if not field.description] == []


def test_the_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    advice = "Run: python -m reviewflow.settings.reference docs/settings.md"
    assert page.read_text(encoding="utf-8") == reference(), advice
