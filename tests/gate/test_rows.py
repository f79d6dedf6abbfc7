import pandas as pd

from reviewflow.gate.rows import LiveRecord, gate_rows


def frame(keys, label="good", span="a.csv"):
    keys = list(keys)
    texts = [f"text {key}" for key in keys]
    return pd.DataFrame({"key": keys, "text": texts, "label": label, "span": span, "length": 6})


LIVE = LiveRecord(blessed_on=frame(range(20)), trained=frame(range(100, 200)))
NOTHING = frame([])


def keys(rows, flag):
    return set(rows.key[rows[flag]])


def test_rows_that_either_model_trained_on_are_left_out():
    rows = gate_rows(frame([*range(20, 30), 100]), trained=frame([3]), live=LIVE, changed=())
    assert keys(rows, "current") == set(range(20, 30))
    assert keys(rows, "reference") == set(range(20)) - {3}


def test_a_changed_span_withdraws_the_rows_that_it_no_longer_holds():
    rows = gate_rows(frame(range(10, 30)), NOTHING, LIVE, changed=["a.csv"])
    assert keys(rows, "reference") == set(range(10, 20))
    assert set(rows.key) == set(range(10, 30))


def test_a_few_corrections_reach_the_reference_rows():
    gate = pd.concat([frame(range(3), "bad", "fixes.csv"), frame(range(3, 20))])
    rows = gate_rows(gate, NOTHING, LIVE, changed=())
    assert len(rows) == 20
    assert list(rows.label[rows.reference]).count("bad") == 3


def test_wholesale_relabelling_leaves_the_reference_labels_standing():
    rows = gate_rows(frame(range(20), "bad"), NOTHING, LIVE, changed=["a.csv"])
    assert list(rows.label[rows.reference]) == ["good"] * 20
    assert list(rows.label[rows.current]) == ["bad"] * 20


def test_purged_texts_are_found_again_in_the_data():
    purged = LiveRecord(LIVE.blessed_on.assign(text=None), LIVE.trained)
    rows = gate_rows(frame(range(10), "bad"), NOTHING, purged, changed=())
    assert list(rows.text[rows.reference]) == [f"text {key}" for key in range(10)]
