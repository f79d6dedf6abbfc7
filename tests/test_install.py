"""The package as users get it: plain pip, in a new environment outside the checkout."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.reviews import reviews, write_csv

ROOT = Path(__file__).parent.parent


def call(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done


def test_every_source_folder_is_packaged():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in listed["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(listed["packages"])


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
