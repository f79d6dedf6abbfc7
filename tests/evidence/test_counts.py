from collections import Counter

import numpy as np
import pytest

from reviewflow.models.evidence.evidence import (
    TrainingEvidence,
    counts_without,
    evidence_table,
)
from reviewflow.models.evidence.features import counts as counting
from reviewflow.models.evidence.linear import LinearFitter
from tests.evidence.data import COPIED, one_liners, prepare


def table_rows(prepared, text):
    """Of the text's n-grams in order, its single tokens first."""
    found = prepared.index.find(prepared.features([text]))
    return found.rows.numpy()[found.pair_of]


def test_counts_are_of_distinct_texts_in_each_class(prepared):
    splits = one_liners()
    rows = splits["train"] + splits["validation"]
    tokens = prepared.features([text for text, _ in rows])["tokens"].to_list()
    distinct = {(tuple(words), label) for words, (_, label) in zip(tokens, rows, strict=True)}
    expected = Counter((word, label) for words, label in distinct for word in set(words))
    words = ["the", "bad", "gloriously", "!"]
    counted = prepared.counts.counts[table_rows(prepared, " ".join(words))[:4] - 1]
    assert counted.tolist() == [
        [expected[word.encode(), label] for label in ("negative", "positive")] for word in words
    ]
    assert prepared.counts.counts[table_rows(prepared, "daft caper and")[8] - 1].tolist() == [0, 1]


@pytest.fixture(scope="module")
def flipped(tmp_path_factory):
    """Other labels for the copied text and for every validation row; other files and workers."""
    splits = one_liners(copied_label="negative")
    splits["validation"] = [(text, "negative") for text, _ in splits["validation"]]
    splits["unlabelled"] = [("the zzyzx of the zzyzx", "")]
    options = ["--direct_num_workers=2", "--direct_running_mode=multi_threading"]
    folder = tmp_path_factory.mktemp("flipped")
    return prepare(folder, splits, rows_per_file=300, beam_options=options)


def training_evidence(prepared, row):
    batch = prepared.rows.batch(np.array([row]))
    found = prepared.index.find(batch.features(), spelling=False)
    rows = found.rows.numpy()[found.pair_of].reshape(-1, 1, 1)
    evidence = TrainingEvidence(prepared.counts, prepared.index, prepared.rows)
    read = evidence.without_own(rows, batch.own)
    return np.c_[read.leaning.numpy().ravel(), read.support.numpy().ravel()]


@pytest.mark.parametrize("copy", [0, 1, 1082])
def test_flipping_a_texts_label_leaves_its_features_unchanged(prepared, flipped, copy):
    assert prepared.rows.labels[copy] != flipped.rows.labels[copy]
    before = training_evidence(prepared, copy)
    assert np.abs(before).max(axis=0).min() > 0.5
    np.testing.assert_array_equal(before, training_evidence(flipped, copy))


def test_the_flip_does_reach_other_texts(prepared, flipped):
    def served(data):
        table = evidence_table(data.counts, data.rows)
        rows = table_rows(data, COPIED)
        return table[rows[data.counts.counts[rows - 1].sum(1) == 1], 0]  # those that it alone holds

    assert served(prepared).min() > 0.5
    assert served(flipped).max() < -0.5


def test_held_out_labels_do_not_reach_the_linear_member(prepared, flipped):
    def model(data):
        fitter = LinearFitter(data.rows, data.index, data.counts, seed=0)
        return fitter.fit(held_out=np.r_[0, data.rows.validation]).table

    assert model(prepared)[:, 0].any()
    np.testing.assert_array_equal(model(prepared), model(flipped))


def test_counts_depend_on_neither_workers_nor_unlabelled_rows(prepared, flipped):
    np.testing.assert_array_equal(prepared.counts.keys, flipped.counts.keys)
    np.testing.assert_array_equal(prepared.counts.counts.sum(1), flipped.counts.counts.sum(1))


def test_the_trainer_finds_exactly_what_transform_counted(prepared):
    rows = prepared.rows
    assert not counts_without(prepared.counts, prepared.index, rows, rows.labelled).any()


def test_a_table_over_budget_loses_its_rarest_grams(tmp_path, monkeypatch, prepared):
    monkeypatch.setattr(counting, "_MOST_GRAMS", 8000)
    pruned, whole = prepare(tmp_path, one_liners()).counts, prepared.counts
    kept = whole.counts.sum(1) >= pruned.least
    assert 4000 < len(pruned.keys) <= 8000
    np.testing.assert_array_equal(pruned.keys, whole.keys[kept])
    np.testing.assert_array_equal(pruned.counts, whole.counts[kept])
