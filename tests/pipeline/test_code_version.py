import pytest

from reviewflow import digests


@pytest.mark.parametrize(
    ("edited", "retrains"),
    [
        ("serving/server/app.py", False),
        ("cli/app.py", False),
        ("reports/charts.py", False),
        ("gate/floors.py", True),
        ("models/evidence/fit.py", True),
        ("corpus/reader.py", True),
        ("tasks/decision.py", True),
    ],
)
def test_only_code_that_can_change_a_model_or_a_verdict_counts(monkeypatch, edited, retrains):
    before, digest = digests.code_version(), digests.file_digest

    def after_the_edit(path):
        return "edited" if path.as_posix().endswith(edited) else digest(path)

    monkeypatch.setattr(digests, "file_digest", after_the_edit)
    assert (digests.code_version.__wrapped__() != before) is retrains
