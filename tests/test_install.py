"""The package as users get it: plain pip, in a new environment outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reviews import reviews, write_csv

ROOT = Path(__file__).parent.parent


def call(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done


def test_every_source_folder_is_a_package():
    """setup.py finds them by their `__init__.py`, so one without would be left out of a wheel."""
    roots = [path.parent for path in ROOT.glob("*/__init__.py")]
    folders = {path.parent for root in roots for path in root.rglob("*.py")}
    assert ROOT / "models/evidence" in folders
    assert [folder for folder in folders if not (folder / "__init__.py").is_file()] == []


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_plain_pip_then_a_run(tmp_path, source):
    call(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, program = tmp_path / "env/bin/pip", tmp_path / "env/bin/reviewflow"
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(pip, "wheel", "--no-deps", ROOT, cwd=tmp_path)
        target = next(tmp_path.glob("reviewflow-*.whl"))
    call(pip, "install", target, cwd=tmp_path)

    write_csv(tmp_path / "reviews.csv", reviews(2000))
    result = json.loads(call(program, "run", "reviews.csv", "--json", cwd=tmp_path).stdout)
    assert result["outcome"] == "pushed"
    assert Path(result["report"]).is_file()
    answer = call(program, "predict", "A wonderful, moving film. I loved it.", cwd=tmp_path)
    assert "positive" in answer.stdout
