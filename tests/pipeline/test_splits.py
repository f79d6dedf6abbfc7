import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.examples import assignment
from reviewflow.examples.assignment import (
    ExampleSources,
    Split,
    StagedSpan,
    assign_splits,
)
from reviewflow.examples.staging import read_staged, staging
from tests.reviews import reviews, write_csv

ROWS = reviews(600, source="rotten_tomatoes")


@pytest.fixture
def large(monkeypatch):
    """Any data counts as large."""
    monkeypatch.setattr(assignment, "CROSSED_BELOW", 0)


def assigned(*spans, **options):
    """(text, label, split) for each row that is used."""
    rows = frame(*spans, **options)
    return list(zip(rows.text, rows.label, map(Split, rows.split), strict=True))


def frame(*spans, eval_rows=None, group=None, mistakes=(), tagged=False):
    with tempfile.TemporaryDirectory() as folder:

        def stage(name, rows):
            header = ("text", "label", group)[: len(rows[0])]
            path = write_csv(Path(folder, f"{name}.csv"), rows, header)
            data = DataSettings(text=["text"], label="label")
            corpus = read_corpus([str(path)], data, LabelSettings(), columns=header[2:])
            with staging(corpus, Path(folder, name), group=group):
                return StagedSpan(name=name, folder=Path(folder, name), mistakes=name in mistakes)

        found = assign_splits(
            ExampleSources(
                spans=[stage(str(number), rows) for number, rows in enumerate(spans)],
                eval_span=stage("eval", eval_rows) if eval_rows else None,
                spellings={row[1]: row[1] for rows in [*spans, eval_rows or []] for row in rows},
                validation_share=0.1,
                tagged=tagged,
            )
        )
        table = pa.concat_tables(
            read_staged(path, ["text", "label"]) for _, path, _ in found.files
        ).to_pandas()
    rows = table.assign(split=found.splits, fold=found.folds, judged=found.judged)
    return rows[rows.split != Split.NONE]


def texts(rows, *splits):
    return {text for text, _, split in rows if split in splits}


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(100, 500), st.randoms(use_true_random=True))
def test_a_row_keeps_its_split_when_more_data_arrives(large, count, random):
    assert set(assigned(random.sample(ROWS, count))) <= set(assigned(ROWS))


def test_the_shares():
    rows = assigned(reviews(5200, source="rotten_tomatoes"))
    assert 470 < len(texts(rows, Split.GATE)) < 570
    assert 418 < len(texts(rows, Split.VALIDATION)) < 518


def test_copies_that_differ_in_case_and_spaces_share_a_split(large):
    rows = assigned([*ROWS, *((f" {text.upper()}  ", label) for text, label in ROWS)])
    splits = {(text.lower().strip(), split) for text, _, split in rows}
    assert len(splits) == len(ROWS)


def test_the_newest_span_gives_the_label():
    rows = assigned(ROWS, [(text, "fixed") for text, _ in ROWS[:50]])
    assert len(rows) == len(ROWS)
    assert {text for text, label, _ in rows if label == "fixed"} == {text for text, _ in ROWS[:50]}


def test_eval_rows_replace_the_gates_which_are_still_not_trained_on(large):
    plain, others = assigned(ROWS), reviews(50, skip=600, source="rotten_tomatoes")
    fitted = texts(plain, Split.TRAIN, Split.VALIDATION)
    rows = assigned(ROWS, eval_rows=others + [row for row in ROWS if row[0] in fitted][:20])
    assert texts(rows, Split.GATE) == {text for text, _ in others}
    assert texts(rows, Split.TRAIN, Split.VALIDATION) == fitted


def test_a_group_stays_together_and_a_text_in_two_groups_never_straddles(large):
    grouped = [(*row, f"thread {index // 5}") for index, row in enumerate(ROWS)]
    split_of = {text: split for text, _, split in assigned(grouped, group="thread")}
    assert len({(thread, split_of[text]) for text, _, thread in grouped}) == len(ROWS) // 5
    copies = [(text, label, f"other {thread}") for text, label, thread in grouped]
    rows = assigned(grouped + copies, group="thread")
    assert len({(text, split) for text, _, split in rows}) == len(ROWS)


def test_a_class_found_only_in_validation_is_trained_on():
    text = min(texts(assigned(ROWS), Split.VALIDATION))
    rows = assigned([(t, "rare" if t == text else label) for t, label in ROWS])
    assert (text, "rare", Split.TRAIN) in rows


def test_small_data_is_all_trained_on_and_all_judged_in_even_folds():
    rows = frame(ROWS)
    assert len(rows) == len(ROWS)
    assert set(rows.split) == {Split.TRAIN, Split.VALIDATION}
    assert rows.judged.all()
    sizes = rows.groupby(["label", "fold"]).size().groupby("label")
    assert (sizes.count() == 5).all()
    assert (sizes.max() - sizes.min() <= 1).all()


@pytest.mark.parametrize("size", ["small", "large"])
def test_near_copies_are_held_out_together_and_judged_once(size, request):
    if size == "large":
        request.getfixturevalue("large")
    rows = frame([(f"{text} (ticket {n})", label) for n, (text, label) in enumerate(ROWS * 3)])
    by_text = rows.groupby(rows.text.str.partition(" (ticket")[0])
    assert by_text.fold.nunique().max() == by_text.split.nunique().max() == 1
    assert by_text.judged.sum().max() == 1


def test_eval_rows_that_are_nearly_training_rows_leave_the_gate():
    others = reviews(50, skip=600, source="rotten_tomatoes")
    rows = assigned(ROWS, eval_rows=others + [(f"{t} #{n}", c) for n, (t, c) in enumerate(ROWS)])
    assert texts(rows, Split.GATE) == {text for text, _ in others}


def test_small_data_keeps_a_group_in_one_fold_and_judges_no_text_of_two():
    grouped = [(*row, f"thread {index // 5}") for index, row in enumerate(ROWS)]
    grouped += [("Thank you all for that", "positive", f"thread {index}") for index in range(20)]
    rows = frame(grouped, group="thread").assign(thread=[row[2] for row in grouped])
    assert rows.groupby("thread").fold.nunique().max() == 1
    assert rows.judged.tolist() == [True] * len(ROWS) + [False] * 20


def test_picked_mistakes_judge_nothing_but_do_not_take_ordinary_rows_from_the_gate():
    rows = frame(ROWS[:500], ROWS[480:], mistakes=["1"])
    assert len(rows) == len(ROWS)
    assert set(rows.text[rows.judged]) == {text for text, _ in ROWS[:500]}


def test_a_class_that_only_picked_rows_have_is_judged_on_them():
    picked = [*ROWS[500:550], *((text, "new") for text, _ in ROWS[550:])]
    rows = frame(ROWS[:500], picked, mistakes=["1"])
    assert set(rows.text[rows.judged]) == {text for text, _ in ROWS[:500] + ROWS[550:]}


def test_a_combination_of_tags_is_judged_however_rare():
    rows = [*ROWS[:100], *((text, f"tag {n}") for n, (text, _) in enumerate(ROWS[100:150]))]
    assert frame(rows).judged.sum() == 100
    assert frame(rows, tagged=True).judged.all()
