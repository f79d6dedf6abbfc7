import random

import numpy as np
import pandas as pd
import pytest

import reviewflow
from reviewflow.api import suggest
from reviewflow.monitoring.labelling import pool
from reviewflow.monitoring.labelling.picks import pick
from tests.labelling.made_up import as_corrections, having_read, rows_of, sentence
from tests.quick import cli, cli_json
from tests.reviews import reviews, write_csv

NEW_TOPICS = [["warranty", "repair", "technician"], ["voucher", "coupon", "discount"]]


def texts_of(rows):
    return [text for text, _ in rows]


@pytest.mark.parametrize("kind", ["single", "multiple", "ordered"])
def test_the_first_picks_are_one_of_each_topic_that_the_model_cannot_place(tmp_path, kind):
    rows, chance = list(rows_of(kind, 300)), random.Random(0)
    topics = NEW_TOPICS
    if kind == "multiple":  # An unknown topic plainly has no tag. A lone hint leaves a doubt.
        topics = [["invoice", *NEW_TOPICS[0]], ["parcel", *NEW_TOPICS[1]]]
    strange = [sentence(chance, words) for words in topics for _ in range(30)]
    workspace = having_read(tmp_path, rows, f"labels.kind={kind}")
    texts = [*texts_of(rows_of(kind, 200, seed=1)), *strange]
    items = reviewflow.suggest(texts, count=2, workspace=workspace).items
    assert sorted(strange.index(row.text) // 30 for row in items) == [0, 1]


def test_no_pick_is_known_or_a_copy(tmp_path):
    rows, new, held = (list(rows_of("single", n, seed)) for seed, n in enumerate([100, 6, 30]))
    workspace = having_read(tmp_path, rows, eval_data=write_csv(tmp_path / "test.csv", held))
    reviewflow.correct(as_corrections(new[:1]), workspace=workspace)
    texts = [
        copy
        for text in texts_of([*rows, *new, *held])
        for copy in (text, text.upper(), f"{text} (42)", " ", None)
    ]
    sheet = reviewflow.suggest(pd.Series(texts), workspace=workspace)
    assert sorted(row.text.lower().removesuffix(" (42)") for row in sheet.items) == sorted(
        texts_of(new[1:])
    )
    assert "Only 5 texts" in sheet.notes[-1]


def test_each_pick_is_the_best_given_the_earlier_ones():
    chance = np.random.default_rng(0)
    points, weights = chance.normal(size=(40, 6)).astype(np.float32), chance.random(40)
    left, expected = points @ points.T, []
    for _ in range(10):
        merits = weights * (left**2 @ weights) / (np.diag(left) + 0.3)
        merits[expected] = -1
        expected.append(best := merits.argmax())
        left = left - np.outer(left[best], left[best]) / (left[best, best] + 0.3)
    assert pick(points @ points.T, weights, 10).tolist() == expected


def test_a_large_pool_is_sampled_whatever_its_order(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "MOST_TEXTS", 50)
    workspace, texts = (
        having_read(tmp_path, rows_of("single", 100)),
        texts_of(rows_of("single", 300, 1)),
    )
    forward, back = (reviewflow.suggest(t, workspace=workspace) for t in (texts, texts[::-1]))
    assert (forward.rows, forward.items) == (50, back.items)


@pytest.mark.parametrize("size", ["small", "large"])
def test_the_live_model_gets_its_picks_wrong_far_more_often(trained, monkeypatch, size):
    if size == "large":
        monkeypatch.setattr(suggest, "_MOST_KNOWN", 0)
    table = pd.DataFrame(reviews(600, skip=2000), columns=["review", "truth"])
    items = reviewflow.suggest(table, text="review", count=60, workspace=trained.workspace).items
    answers = reviewflow.predict(table.review, workspace=trained.workspace).labels
    table = table.assign(answer=answers).set_index("review")
    picked = table.loc[[row.text for row in items]]
    assert list(picked.answer) == [row.suggested_label for row in items]
    assert (picked.answer != picked.truth).mean() > 1.5 * (table.answer != table.truth).mean()


def test_the_command_reads_the_models_columns_and_says_what_it_lacks(tmp_path):
    rows = [(label[:1], text, label) for text, label in rows_of("single", 100)]
    header = ("title", "body", "label")
    workspace = having_read(tmp_path, rows, 'data.text=["title", "body"]', header=header)
    data = write_csv(
        tmp_path / "new.csv", [("hello", t) for t, _ in rows_of("single", 9, 1)], header[:2]
    )
    result = cli_json(
        "suggest", data, "--count=4", f"--output={tmp_path}/next.jsonl", "--workspace", workspace
    )
    sheet = pd.read_json(result["output"], lines=True)
    assert (result["rows"], list(sheet)) == (
        4,
        ["text", "label", "suggested_label", "corrected_label"],
    )
    assert sheet.text.str.startswith("hello\n").all()
    assert (
        reviewflow.correct(sheet.assign(corrected_label="billing"), workspace=workspace).added == 4
    )
    assert "no file" in cli("suggest", "lost.csv", "--workspace", workspace).stderr
    with pytest.raises(reviewflow.InputError, match="from 1 to 2,000"):
        reviewflow.suggest(data, count=10**6, workspace=workspace)


def test_without_data_or_logs_it_says_how_to_get_them(trained):
    with pytest.raises(reviewflow.InputError, match="--log-requests"):
        reviewflow.suggest(workspace=trained.workspace)
