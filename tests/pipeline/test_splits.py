import tempfile
from pathlib import Path

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.examples.assignment import (
    ExampleSources,
    Split,
    StagedSpan,
    assign_splits,
)
from reviewflow.examples.staging import read_staged, staging
from tests.reviews import reviews, write_csv

ROWS = reviews(600, source="rotten_tomatoes")


def assigned(*spans, eval_rows=None, group=None):
    """(text, label, split) for each row that is used."""
    with tempfile.TemporaryDirectory() as folder:

        def stage(name, rows):
            header = ("text", "label", group)[: len(rows[0])]
            path = write_csv(Path(folder, f"{name}.csv"), rows, header)
            data = DataSettings(text=["text"], label="label")
            corpus = read_corpus([str(path)], data, LabelSettings(), columns=header[2:])
            with staging(corpus, Path(folder, name), group=group):
                return StagedSpan(name=name, folder=Path(folder, name))

        found = assign_splits(
            ExampleSources(
                spans=[stage(str(number), rows) for number, rows in enumerate(spans)],
                eval_span=stage("eval", eval_rows) if eval_rows else None,
                spellings={},
                validation_share=0.1,
            )
        )
        table = pa.concat_tables(
            read_staged(path, ["text", "label"]) for _, path, _ in found.files
        ).to_pydict()
    rows = zip(table["text"], table["label"], map(Split, found.splits), strict=True)
    return [row for row in rows if row[2] != Split.NONE]


def texts(rows, *splits):
    return {text for text, _, split in rows if split in splits}


@settings(max_examples=10)
@given(st.integers(100, 500), st.randoms(use_true_random=True))
def test_a_row_keeps_its_split_when_more_data_arrives(count, random):
    assert set(assigned(random.sample(ROWS, count))) <= set(assigned(ROWS))


def test_the_shares():
    rows = assigned(reviews(5000, source="rotten_tomatoes"))
    assert 450 < len(texts(rows, Split.GATE)) < 550
    assert 400 < len(texts(rows, Split.VALIDATION)) < 500


def test_copies_that_differ_in_case_and_spaces_share_a_split():
    rows = assigned([*ROWS, *((f" {text.upper()}  ", label) for text, label in ROWS)])
    splits = {(text.lower().strip(), split) for text, _, split in rows}
    assert len(splits) == len(ROWS)


def test_the_newest_span_gives_the_label():
    rows = assigned(ROWS, [(text, "fixed") for text, _ in ROWS[:50]])
    assert len(rows) == len(ROWS)
    assert {text for text, label, _ in rows if label == "fixed"} == {text for text, _ in ROWS[:50]}


def test_eval_rows_replace_the_gates_which_are_still_not_trained_on():
    plain, others = assigned(ROWS), reviews(50, skip=600, source="rotten_tomatoes")
    fitted = texts(plain, Split.TRAIN, Split.VALIDATION)
    rows = assigned(ROWS, eval_rows=others + [row for row in ROWS if row[0] in fitted][:20])
    assert texts(rows, Split.GATE) == {text for text, _ in others}
    assert texts(rows, Split.TRAIN, Split.VALIDATION) == fitted


def test_a_group_stays_together_and_a_text_in_two_groups_never_straddles():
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
