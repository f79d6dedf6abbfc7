import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

import reviewflow
from reviewflow.api import audit
from reviewflow.models.pretrained.choice import ENGLISH, ENGLISH_LARGER
from reviewflow.monitoring.labelling import doubts, vectors
from reviewflow.monitoring.labelling.likeness import grams, likeness
from reviewflow.monitoring.labelling.noise import as_choices, beliefs
from reviewflow.tasks.kinds import new_task
from reviewflow.tasks.tags import joined
from tests.hub import use_hub
from tests.labelling.made_up import as_corrections, begin, having_read, rows_of
from tests.pretrained.tiny import put_in_cache, write_encoder
from tests.quick import cli_json
from tests.reviews import reviews, write_csv

WRONG = 20


def with_wrong_labels(kind):
    """The rows, and the right label of each text that has another."""
    rows = list(rows_of(kind, 400))
    for at, (text, label) in enumerate(right := rows[:WRONG]):
        rows[at] = text, next(other for _, other in rows[WRONG + at :] if other != label)
    return rows, {text: joined(filter(None, label.split("|"))) for text, label in right}


@pytest.mark.parametrize("size", ["small", "large"])
@pytest.mark.parametrize("kind", ["single", "multiple", "ordered"])
def test_wrong_labels_come_first_with_the_right_one(tmp_path, monkeypatch, kind, size):
    if size == "large":
        monkeypatch.setattr(doubts, "MOST_AT_ONCE", 300)
    rows, right = with_wrong_labels(kind)
    sheet = reviewflow.audit(workspace=having_read(tmp_path, rows, f"labels.kind={kind}"))
    first = sheet.items[:WRONG]
    assert {row.text for row in first} == right.keys()
    assert sum(row.suggested_label == right[row.text] for row in first) >= 0.9 * WRONG
    assert sheet.rows < 1.2 * WRONG


def test_where_every_row_has_a_tag_so_has_every_suggestion(tmp_path):
    rows = [row for row in rows_of("multiple", 200) if row[1]]
    workspace = having_read(
        tmp_path, [*rows, ("no topic at all", "billing")], "labels.kind=multiple"
    )
    assert all(row.suggested_label for row in reviewflow.audit(count=50, workspace=workspace).items)


def test_a_row_with_a_stray_tag_is_listed_as_it_was_written(tmp_path):
    rows = [*rows_of("multiple", 200), ("refund the invoice payment", "biling")]
    first = reviewflow.audit(workspace=having_read(tmp_path, rows, "labels.kind=multiple")).items[0]
    assert (first.label, first.suggested_label) == ("biling", "billing")


def test_a_row_that_was_looked_at_is_not_listed_again(tmp_path):
    rows, right = with_wrong_labels("single")
    workspace = having_read(tmp_path, rows)
    first, second = reviewflow.audit(count=2, workspace=workspace).items
    pairs = [(first.text, first.suggested_label), (second.text, second.label)]
    reviewflow.correct(as_corrections(pairs), workspace=workspace)
    listed = {row.text for row in reviewflow.audit(workspace=workspace).items}
    assert listed == right.keys() - {first.text, second.text}


def test_copies_do_not_vouch_for_each_other_and_strays_are_listed(tmp_path):
    rows = list(rows_of("single", 300))
    one, two, three = [text for text, label in rows if label == "billing"][:3]
    rows = [row for row in rows if row[0] not in (one, three)]
    rows += [*((f"{one} #{n}", "account") for n in range(8)), (two, "account"), (three, "biling")]
    items = reviewflow.audit(workspace=having_read(tmp_path, rows)).items
    assert {row.suggested_label for row in items} == {"billing"}
    assert sorted(row.text.partition(" #")[0] for row in items) == sorted([*[one] * 8, two, three])


def test_left_out_scores_are_those_of_a_fit_without_the_group():
    random = np.random.default_rng(0)
    rows = grams([text for text, _ in reviews(60, source="rotten_tomatoes")])
    kernel, groups, targets = (
        likeness(rows),
        random.integers(0, 40, 60),
        random.normal(size=60),
    )
    assert np.triu(kernel, 1) == pytest.approx(np.triu((rows @ rows.T).toarray(), 1), abs=1e-5)
    found = doubts._leaving_out(kernel.copy(), groups) @ targets
    for group in set(groups):
        own, others = groups == group, groups != group
        fit = KernelRidge(alpha=1, kernel="precomputed").fit(
            kernel[others][:, others], targets[others]
        )
        assert found[own] == pytest.approx(fit.predict(kernel[own][:, others]), abs=1e-4)


def test_an_encoder_reads_each_text_once_and_may_be_gone(tmp_path, monkeypatch):
    rows, right = with_wrong_labels("single")
    write_encoder(tmp_path / "encoder")
    workspace = tmp_path / "workspace"
    data, named = write_csv(tmp_path / "rows.csv", rows), f"model.pretrained={tmp_path / 'encoder'}"
    begin(data, workspace, named, preset="default")
    sheet = reviewflow.audit(count=WRONG, workspace=workspace)
    assert ({row.text for row in sheet.items}, sheet.notes) == (right.keys(), [])

    monkeypatch.delattr(vectors, "encoder_of")
    assert reviewflow.audit(count=WRONG, workspace=workspace) == sheet
    for module in (audit, doubts):
        monkeypatch.setattr(module, "MOST_AT_ONCE", 300)
    assert {
        row.text for row in reviewflow.audit(count=WRONG, workspace=workspace).items
    } == right.keys()

    (tmp_path / "encoder/config.json").unlink()
    assert "by their words alone" in reviewflow.audit(workspace=workspace).notes[0]


def test_auto_asks_a_larger_encoder_too_if_it_can_be_had(tmp_path, monkeypatch):
    use_hub(monkeypatch, cache=tmp_path / "hub")
    put_in_cache(tmp_path / "hub", ENGLISH)
    workspace = having_read(tmp_path, reviews(200, source="rotten_tomatoes"), preset="default")
    quick = reviewflow.audit(count=5, quick=True, workspace=workspace)
    offline = reviewflow.audit(count=5, workspace=workspace)
    assert (quick.notes, quick.items) == ([], offline.items)
    assert "did without a second encoder" in offline.notes[0]
    put_in_cache(tmp_path / "hub", ENGLISH_LARGER)
    assert reviewflow.audit(workspace=workspace).notes == []
    assert len(list(workspace.glob("pipeline/*/.encodings/*/*.npz"))) == 2


def test_a_mix_up_that_is_a_habit_is_doubted_more():
    task, chance = new_task("single", list("abcd")), np.random.default_rng(0)
    truth = chance.integers(0, 4, 2000)
    scores = as_choices(task, 3 * task.marks(truth) + chance.normal(size=(2000, 4)))
    # The last two rows look alike, as class 0. Only the first has the habitual wrong label.
    scores[-2:, 0], labels = [2, 0, 0, 0], np.r_[(truth[:200] + 1) % 4, truth[200:-2], 1, 2]
    marks = as_choices(task, task.marks(labels))
    habitual, other = beliefs(task, [scores], marks, np.zeros(2000, bool)).given_label[-2:, 0, 0]
    assert 1 - other > 5 * (1 - habitual)


def test_the_command(tmp_path):
    workspace, output = having_read(tmp_path, rows_of("single", 100)), tmp_path / "doubts.csv"
    result = cli_json("audit", "--output", output, "--workspace", workspace)
    assert (result["output"], result["rows"]) == (str(output), 0)
    assert output.read_text().split() == ["text,label,suggested_label,corrected_label"]
    with pytest.raises(reviewflow.InputError, match="Cannot tell what to write"):
        reviewflow.audit("doubts.pdf", workspace=workspace)
