"""An error quotes the user's cells on the terminal, and has a form that does not."""

import pickle

import pytest

from reviewflow.corpus.labels import require_trainable
from reviewflow.errors import DataError, without_texts
from tests.corpus.files import as_csv, put, read

TEXTS = [f"secret words number {n}" for n in range(2100)]


@pytest.mark.parametrize(
    ("rows", "header", "settings", "cause"),
    [
        (zip(TEXTS), ["text"], {}, "a.csv has no column that looks like labels"),
        (zip(TEXTS), ["text"], {"label": "stars"}, "a.csv has no column 'stars'"),
        (zip(TEXTS, TEXTS, strict=True), ["a", "b"], {}, "a.csv: more than one column"),
        (zip(TEXTS, TEXTS, strict=True), ["text", "label"], {}, "limit of 2,000 classes"),
        (zip(TEXTS[:30], TEXTS, strict=False), ["text", "label"], {}, "30 classes in 30 rows"),
        (zip("abcde", "xyxyz", strict=True), ["secret", "b"], {}, "a.csv, row 1: cannot tell"),
    ],
)
def test_the_stored_form_keeps_the_cause_and_no_cell(tmp_path, rows, header, settings, cause):
    with pytest.raises(DataError) as failure:
        require_trainable(read(put(tmp_path / "a.csv", as_csv(rows, header)), **settings)[1].labels)
    error = pickle.loads(pickle.dumps(failure.value))
    assert "secret" in str(error)
    assert "secret" not in error.without_texts
    assert cause in error.without_texts
    assert without_texts(str(error)) == error.without_texts
