"""`reviewflow export`, and the small install."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import reviewflow
from reviewflow.errors import InputError
from reviewflow.model_card import RELEASE_FILE
from reviewflow.workspace import Workspace
from tests.quick import cli_json
from tests.serving.servers import publish, serving

ROOT = Path(__file__).parents[2]
NAME = "9_Topics"


@pytest.fixture(scope="module")
def root(exports, tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("shipping"))
    for version in (1, 2):
        (publish(exports.counter, workspace.serving / NAME, version) / RELEASE_FILE).write_text(
            "{}"
        )
    return workspace.root


@pytest.fixture(scope="module")
def shipped(root, tmp_path_factory):
    output = tmp_path_factory.mktemp("shipped") / "new"
    assert cli_json("export", output, "--workspace", root)["output"] == str(output)
    return output


def test_the_model_serves_and_answers_the_manifests_probes(shipped):
    assert [path.name for path in (shipped / "models" / NAME).iterdir()] == ["2"]
    assert not list(shipped.rglob("release.json"))
    deployment, service = yaml.safe_load_all((shipped / "kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert (service["metadata"]["name"], container["image"]) == (
        "m9-topics-model",
        "m9-topics-model:2",
    )
    assert f"ENV MODEL_NAME={NAME}\n" in (shipped / "Dockerfile").read_text()
    # The flags that the image's entry point gives.
    flags = (f"--model_name={NAME}", f"--model_base_path={shipped / 'models' / NAME}")
    with serving(*flags, "--rest_api_port=-1") as server:
        for kind in ("startupProbe", "readinessProbe"):
            assert server.http(container[kind]["httpGet"]["path"])[0] == 200
        assert server.predict(NAME, {"text": ["good"]}).outputs["label"].string_val == [b"positive"]


@pytest.mark.parametrize(
    "command",
    [
        "hadolint Dockerfile",
        "docker-compose -f compose.yaml config --quiet",
        "kubernetes-validate --strict kubernetes.yaml",
    ],
)
def test_the_real_linters_find_nothing(shipped, command):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not on PATH")
    done = subprocess.run(command.split(), cwd=shipped, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_only_an_earlier_export_is_replaced_and_only_if_asked(root, shipped, tmp_path):
    again = shutil.copytree(shipped, tmp_path / "again")
    (again / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        reviewflow.export(again, workspace=root)
    assert reviewflow.export(again, workspace=root, version=1, force=True).version == 1
    assert [path.name for path in (again / "models" / NAME).iterdir()] == ["1"]
    assert (again / "notes.txt").read_text() == "mine"
    for taken in (tmp_path, again / "notes.txt", root / "serving" / NAME / "2" / "inside"):
        with pytest.raises(InputError, match="Name a"):
            reviewflow.export(taken, workspace=root, force=True)


def test_the_small_installs_requirements_are_the_packages_own():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    _, *lines = (ROOT / "serving/requirements.txt").read_text().splitlines()
    assert set(lines) - set(declared) == set()


@pytest.mark.slow
def test_the_small_install_serves_and_predicts(trained, tmp_path):
    def call(*command):
        done = subprocess.run([*map(str, command)], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    uv = (sys.executable, "-m", "uv")
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build")
    )
    call(*uv, "venv", "--python", sys.executable, "env")
    call(*uv, "pip", "install", "-p", "env", "-r", source / "serving/requirements.txt")
    call(*uv, "pip", "install", "-p", "env", "--no-deps", source)
    assert not {"tfx", "apache-beam", "pandas"} & set(call(*uv, "pip", "list", "-p", "env").split())
    program, where = tmp_path / "env/bin/reviewflow", ("--workspace", trained.workspace)
    assert "serve" in call(program, "--help")
    call(program, "export", "shipped", *where)
    local = json.loads(call(program, "predict", "A fine film.", "--json", *where))
    command = [program, "serve", "--json", "--port=-1", "--rest_api_port=-1", *where]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["grpc"]
            served = call(program, "predict", "A fine film.", "--json", "--server", address)
        finally:
            server.terminate()
    assert json.loads(served) == local
    refused = subprocess.run(
        [program, "run", "a.csv"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (refused.returncode, "pip install ." in refused.stderr) == (1, True), refused.stderr
    assert "Traceback" not in refused.stderr
