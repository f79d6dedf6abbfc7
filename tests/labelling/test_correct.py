"""What `correct` records, and what later runs make of it."""

import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import reviewflow
from reviewflow.errors import DataError, InputError
from reviewflow.examples import assignment
from reviewflow.examples.assignment import Split
from reviewflow.features import NO_FOLD
from reviewflow.store.locking import exclusive
from reviewflow.tasks.tags import joined
from reviewflow.workspace import FORMAT_VERSION, Workspace
from tests.labelling.made_up import as_corrections, begin, examples_of, having_read, rows_of
from tests.quick import cli, cli_json, quick_settings
from tests.reviews import write_csv

ROWS, NEW = list(rows_of("single", 120)), list(rows_of("single", 20, seed=1))
BILLING = [text for text, label in ROWS if label == "billing"]


@pytest.fixture
def read(tmp_path):
    return having_read(tmp_path, ROWS)


def correct(workspace, pairs, **options):
    return reviewflow.correct(as_corrections(pairs), workspace=workspace, **options)


def next_examples(workspace, *assignments, data="rows.csv"):
    return examples_of(begin(workspace.parent / data, workspace, *assignments), workspace)


def test_it_says_what_changed_and_takes_nothing_twice(read):
    pairs = [NEW[0], (BILLING[0], " ACCOUNT"), (BILLING[1], "billing"), (BILLING[2], " ")]
    result = correct(read, pairs)
    assert (result.batch, result.added, result.changed, result.confirmed, result.blank) == (
        1,
        1,
        1,
        1,
        1,
    )
    assert [tuple(dict(change).values()) for change in result.changes] == [
        (BILLING[0], "billing", "account"),
        (NEW[0][0], None, NEW[0][1]),
    ]
    again = correct(read, pairs)
    assert (again.batch, again.added, again.changed, again.confirmed) == (None, 0, 0, 3)
    assert [one.batch for one in reviewflow.corrections(workspace=read)] == [1]


@pytest.mark.parametrize("size", ["small", "large"])
def test_added_rows_only_train_and_changed_rows_keep_their_split(read, size, monkeypatch):
    if size == "large":
        monkeypatch.setattr(assignment, "CROSSED_BELOW", 0)
    before = next_examples(read)
    correct(read, [*NEW, *((text, "account") for text in BILLING[:25])])
    after = next_examples(read)
    assert len(after) == len(ROWS) + len(NEW)
    assert set(after.label[BILLING[:25]]) == {"account"}
    assert after.loc[before.index, ["split", "judged"]].equals(before[["split", "judged"]])
    added = after.loc[[text for text, _ in NEW]]
    assert list(added.label) == [label for _, label in NEW]
    assert set(zip(added.split, added.fold, added.judged, strict=True)) == {
        (Split.TRAIN, NO_FOLD, False)
    }


def test_a_changed_row_keeps_its_group_and_slices(tmp_path):
    rows = [(*row, f"thread {n // 3}", "ab"[n % 2]) for n, row in enumerate(ROWS)]
    options = "split.group=thread", 'gate.slices=["shop"]'
    workspace = having_read(tmp_path, rows, *options, header=("text", "label", "thread", "shop"))

    def found():
        run = begin(tmp_path / "rows.csv", workspace, *options)
        return examples_of(run, workspace, ["slice:shop"]).loc[BILLING, ["group", "slice:shop"]]

    before = found()
    correct(workspace, [NEW[0], *((text, "account") for text in BILLING[:5])])
    assert found().equals(before)


def test_it_outranks_any_later_file_and_goes_with_a_withdrawn_row(read):
    correct(read, [(BILLING[0], "account"), (NEW[0][0], "billing"), (BILLING[1], "account")])
    later = [(text.upper(), label) for text, label in ROWS if text != BILLING[1]]
    write_csv(read.parent / "later.csv", [*later, (NEW[0][0], "delivery")])
    labels = next_examples(read, data="later.csv").label
    assert (labels[BILLING[0].upper()], labels[NEW[0][0]]) == ("account", "billing")
    assert len(labels) == len(ROWS)


def test_it_follows_a_renamed_class_and_not_another_task(read):
    correct(read, [(BILLING[0], "account"), (NEW[0][0], "delivery")])
    labels = next_examples(read, "labels.map.account=login", 'labels.map.delivery=""').label
    assert (labels[BILLING[0]], set(labels)) == ("login", {"login", "billing"})
    write_csv(
        read.parent / "moods.csv",
        [(t, "calm" if n % 2 else "cross") for n, (t, _) in enumerate(ROWS)],
    )
    assert set(next_examples(read, data="moods.csv").label) == {"calm", "cross"}


def test_undoing_brings_back_the_label_before(read):
    original = begin(read.parent / "rows.csv", read).fingerprint
    correct(read, [(BILLING[0], "account"), NEW[0]])
    assert correct(read, [(BILLING[0], "delivery")]).changes[0].before == "account"
    assert reviewflow.undo_correction(workspace=read).batch == 2
    assert next_examples(read).label[BILLING[0]] == "account"
    assert correct(read, [NEW[1]]).batch == 3
    with pytest.raises(InputError, match="no batch 2"):
        reviewflow.undo_correction(2, workspace=read)
    assert [reviewflow.undo_correction(n, workspace=read).added for n in (1, 3)] == [1, 1]
    correct(read, [(BILLING[0], "billing")])
    assert begin(read.parent / "rows.csv", read).fingerprint == original


def test_purge_erases_the_texts_and_keeps_the_labels(read):
    correct(read, [(BILLING[0], "account"), NEW[0]])
    next_examples(read)
    with pytest.raises(InputError, match="came in no file would be lost: 1,"):
        reviewflow.purge(workspace=read)
    assert reviewflow.corrections(workspace=read)[0].added == 1
    saved = read.parent / "added.csv"
    assert reviewflow.purge(workspace=read, save_added=saved).added_rows == 1
    assert [(b.added, b.erased) for b in reviewflow.corrections(workspace=read)] == [(0, 1)]
    stored = b"".join(path.read_bytes() for path in read.rglob("*") if path.is_file())
    assert not [text for text in (BILLING[0], NEW[0][0]) if text.encode() in stored]
    with pytest.raises(InputError, match="no longer holds the rows"):
        reviewflow.audit(workspace=read)
    labels = next_examples(read).label
    assert (labels[BILLING[0]], len(labels)) == ("account", len(ROWS))
    [back] = reviewflow.correct(saved, workspace=read).changes
    assert (back.text, back.after) == NEW[0]
    assert reviewflow.purge(workspace=read).added_rows == 1


def test_only_the_owner_can_read_them(read):
    correct(read, NEW)
    paths = [read / "corrections", *read.glob("corrections/*"), *read.glob("corrections/*/*.json")]
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}


@pytest.mark.parametrize(
    ("written", "rows", "hint"),
    [("biling", 1, "billing"), ("acount", 12, "account"), ("del", 12, "delivery"), ("x", 1, None)],
)
def test_a_slip_is_refused_with_the_whole_file(read, written, rows, hint):
    pairs = [NEW[0], *((text, written) for text in BILLING[:rows])]
    with pytest.raises(
        DataError, match=rf"(?s)not among the model's.*row 2.*'{written}'"
    ) as caught:
        correct(read, pairs)
    assert (f"Is it {hint!r}?" in str(caught.value)) == bool(hint)
    assert reviewflow.corrections(workspace=read) == []
    assert correct(read, pairs, new_labels=[written]).changed == rows


def test_a_new_class_is_taken_if_it_has_rows_or_the_classes_are_still_being_found(read, tmp_path):
    assert correct(read, [(text, "returns") for text, _ in NEW]).notes == [
        "New classes: 'returns'."
    ]
    assert next_examples(read).groupby("label").judged.sum()["returns"] == len(NEW)
    few_each = having_read(
        tmp_path / "few", [(t, f"intent {n // 3}") for n, (t, _) in enumerate(ROWS)]
    )
    assert correct(few_each, [(NEW[0][0], "weather")]).added == 1


def test_a_class_that_the_data_has_too_few_rows_of_can_be_given_more(tmp_path):
    workspace = having_read(tmp_path, [*ROWS, (NEW[0][0], "returns"), (NEW[1][0], "biling")])
    assert correct(workspace, [(NEW[2][0], "returns")]).added == 1
    with pytest.raises(DataError, match="Is it 'billing'"):
        correct(workspace, [(NEW[3][0], "biling")])


def test_two_labels_for_one_text_are_refused(read):
    with pytest.raises(DataError, match=r"row 2 has the same text as .*row 1"):
        correct(read, [(BILLING[0], "account"), (BILLING[0].upper(), "delivery")])
    with pytest.raises(DataError, match="more than one label"):
        correct(read, [(BILLING[0], "account, delivery")])


def test_a_guard_that_outlived_its_csv_still_finds_the_row(tmp_path):
    workspace = having_read(tmp_path, [*ROWS, ("=refund please", "account")])
    result = correct(workspace, [("'=refund please", "billing")])
    assert (result.added, result.changed) == (0, 1)


def test_an_audited_row_whose_text_was_edited_is_not_added(read):
    row = {"text": BILLING[0][1:], "label": "billing", "corrected_label": "account", "doubt": 0.9}
    result = reviewflow.correct([row], workspace=read)
    assert (result.batch, result.added) == (None, 0)
    assert "1 audited row whose text is not in the data" in result.notes[0]


def test_tags(tmp_path):
    rows = list(rows_of("multiple", 120))
    workspace = having_read(tmp_path, rows, "labels.kind=multiple")
    one, two, three = [text for text, label in rows if label == "account|billing"][:3]
    pairs = [(one, "Billing, account"), (two, "[]"), (three, "delivery billing"), (NEW[0][0], "[]")]
    result = correct(workspace, pairs)
    assert (result.confirmed, result.changed, result.added) == (1, 2, 1)
    labels = next_examples(workspace, "labels.kind=multiple").label
    assert list(labels[[two, three, NEW[0][0]]]) == ["", joined(["billing", "delivery"]), ""]
    with pytest.raises(DataError, match="Is it 'billing'"):
        correct(workspace, [(one, "account|biling")])


def test_a_scale_takes_only_its_steps(tmp_path):
    rows = list(rows_of("ordered", 120))
    workspace = having_read(tmp_path, rows, "labels.kind=ordered")
    assert correct(workspace, [(NEW[0][0], 4.0)]).changes[0].after == "4"
    with pytest.raises(DataError, match="'44'"):
        correct(workspace, [(NEW[1][0], 44)])


def test_it_works_during_a_run_and_from_several_threads(read):
    with exclusive(Workspace.open(read)), ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda row: correct(read, [row]).batch, NEW[:8]))
    assert sorted(batches) == list(range(1, 9))


@pytest.mark.parametrize("number", [1, 2])
def test_a_workspace_of_an_earlier_release(tmp_path, number):
    with tarfile.open(Path(__file__).parents[1] / f"stored/format-{number}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = tmp_path / "workspace"
    [row] = reviewflow.audit(count=1, workspace=workspace).items
    [new] = reviewflow.suggest(["Nobody asked for a sequel."], workspace=workspace).items
    assert Workspace.open(workspace).format == number
    result = correct(workspace, [(row.text, row.suggested_label), (new.text, "bad")])
    assert (result.changed, result.added) == (1, 1)
    assert Workspace.open(workspace).format == FORMAT_VERSION


def test_the_commands(read, tmp_path):
    sheet = write_csv(
        tmp_path / "a.csv", [(BILLING[0], "account"), NEW[0]], ("text", "corrected_label")
    )
    result = cli_json("correct", sheet, "--workspace", read)
    assert (result["added"], result["changed"]) == (1, 1)
    assert "billing  account" in cli("correct", "--list", "--batch=1", "--workspace", read).stdout
    assert "Undid batch 1" in cli("correct", "--undo", "--workspace", read).stdout
    assert cli("correct", "--workspace", read).returncode == 2


def test_the_gate_takes_the_corrected_labels_side_however_many_and_whatever_is_sent_again(tmp_path):
    rows = [
        (f"{text} {['kettle', 'lamp', 'radio'][n % 3]}", label)
        for n, (text, label) in enumerate(rows_of("single", 450))
    ]
    # A third of the rows were filed by product, and the live model learns to do the same.
    old = [(text, "delivery" if "lamp" in text else label) for text, label in rows]
    old = [
        (text, "account" if "radio" in text and label == "billing" else label)
        for text, label in old
    ]
    data, workspace = write_csv(tmp_path / "data/week-1.csv", old).parent, tmp_path / "workspace"
    patient = quick_settings({"training.epochs": 10})
    assert reviewflow.run(data, workspace=workspace, settings=patient).outcome == "pushed"
    assert correct(workspace, rows).changed > len(rows) / 4

    write_csv(data / "week-2.csv", [*old, *NEW])
    result = reviewflow.run(data, workspace=workspace, settings=patient)
    assert (result.outcome, result.set_aside) == ("pushed", [])
    texts, labels = zip(*rows, strict=True)
    answers = reviewflow.predict(list(texts), workspace=workspace).labels
    assert sum(map(str.__eq__, answers, labels)) > 0.95 * len(rows)
    assert reviewflow.run(data, workspace=workspace, settings=patient).outcome == "unchanged"
