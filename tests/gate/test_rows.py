import numpy as np
import pandas as pd

from reviewflow.corpus.near_copies import sketches
from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.features import CORRECTIONS_SPAN
from reviewflow.gate.learned import Learned, keys_of
from reviewflow.gate.rows import LiveRecord, gate_rows
from reviewflow.gate.settings import GateContext
from tests.reviews import reviews

TEXTS = [text[:300] for text, _ in reviews(200)]


def frame(numbers, label="good", span="a.csv", ending=""):
    texts = pd.Series([TEXTS[number] + ending for number in numbers], dtype=object)
    keys = keys_of(texts)
    columns = {"key": keys, "group": keys, "sketch": [row.tobytes() for row in sketches(texts)]}
    facts = {"label": label, "span": span, "length": 6, "judged": True, "current": True}
    return pd.DataFrame({"text": texts, "live_text": None, **columns, **facts})


def learned(rows, crossed=False):
    answers = CrossedAnswers(rows.key.to_numpy(), np.full((len(rows), 2), 0.5))
    return Learned.of(rows, answers if crossed else None)


LIVE = LiveRecord(frame(range(20)), learned(frame(range(100, 200))))
NOTHING = learned(frame([]))


def judged(rows, candidate=NOTHING, live=LIVE, **context):
    return gate_rows(rows, candidate, live, GateContext(**context))


def numbers(rows, flag="fair"):
    return {TEXTS.index(text[:300]) for text in rows.text[rows[flag].astype(bool)]}


def test_rows_that_either_model_trained_on_are_left_out():
    rows = judged(frame([*range(20, 30), 100]), learned(frame([3])))
    assert numbers(rows, "current") == set(range(20, 30))
    assert numbers(rows, "reference") == set(range(20)) - {3}


def test_so_are_near_copies_of_those():
    current = pd.concat([frame(range(20, 30)), frame([100], ending=" Sent from a phone")])
    rows = judged(current, learned(frame([3], ending=" Sent from a phone")))
    assert numbers(rows) == set(range(30)) - {3}


def test_a_row_that_a_model_cross_scored_counts_with_that_answer():
    live = LiveRecord(frame(range(20)), learned(frame(range(20)), crossed=True))
    rows = judged(frame(range(10, 30)), learned(frame(range(10, 30)), crossed=True), live)
    assert numbers(rows) == set(range(30))
    assert numbers(rows[rows.probabilities.notna()]) == set(range(10, 30))
    assert numbers(rows[rows.live_probabilities.notna()]) == set(range(20))


def test_warm_folds_say_nothing_of_the_rows_that_the_base_knew():
    old, rows = frame(range(20)), frame(range(60))
    live = LiveRecord(old, learned(old, crossed=True))
    for in_folds, first in ((True, 20), (False, 0)):
        warm = learned(rows, crossed=True).inheriting(live.learned, in_folds=in_folds)
        assert numbers(judged(rows, warm, live, warm_start=True)) == set(range(first, 60))


def test_the_live_model_knows_a_row_by_its_own_columns():
    rows = frame(range(40)).assign(live_text=TEXTS[80:120])
    assert numbers(judged(rows, other_columns=True)) == set(range(20))


def test_a_record_of_keys_alone_still_covers_the_near_copies_in_the_data():
    live = LiveRecord(LIVE.blessed_on, Learned.stored(LIVE.learned.rows[["key", "label"]]))
    twins = pd.concat([frame([100], ending=" again"), frame([100])]).assign(group=7)
    rows = pd.concat([frame(range(20, 30)), twins.assign(judged=[True, False])], ignore_index=True)
    assert numbers(judged(rows[rows.judged], learned(rows, crossed=True), live)) == set(range(30))


def test_a_changed_span_withdraws_the_rows_that_it_no_longer_holds():
    rows = judged(frame(range(10, 30)), changed_spans=["a.csv"])
    assert numbers(rows, "reference") == set(range(10, 20))
    assert numbers(rows) == set(range(10, 30))


def test_a_few_corrections_reach_the_reference_rows():
    rows = judged(pd.concat([frame(range(3), "bad", "fixes.csv"), frame(range(3, 20))]))
    assert len(rows) == 20
    assert list(rows.label[rows.reference]).count("bad") == 3


def test_wholesale_relabelling_leaves_the_reference_labels_standing():
    rows = judged(frame(range(20), "bad"), changed_spans=["a.csv"])
    assert list(rows.label[rows.reference]) == ["good"] * 20
    assert list(rows.label[rows.current]) == ["bad"] * 20


def test_corrections_and_their_undoing_reach_the_reference_rows_however_many():
    corrected, plain = frame(range(20), "bad", CORRECTIONS_SPAN), frame(range(20))
    for before, after in ((plain, corrected), (corrected, plain)):
        rows = judged(after, live=LiveRecord(before, LIVE.learned))
        assert rows.label[rows.reference].tolist() == after.label.tolist()


def test_purged_texts_are_found_again_in_the_data():
    purged = LiveRecord(LIVE.blessed_on.assign(text=None), LIVE.learned)
    rows = judged(frame(range(10), "bad"), live=purged)
    assert list(rows.text[rows.reference]) == TEXTS[:10]
