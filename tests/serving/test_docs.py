"""The commands, code and config files that the serving pages show."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reviewflow.serving import protos
from reviewflow.serving.protos import MonitoringConfig, SSLConfig
from reviewflow.serving.server.batching.policy import read_policy
from reviewflow.serving.server.config_files import read_config
from reviewflow.serving.server.versions.model_config import model_configs
from reviewflow.serving.settings import ServerSettings
from tests.serving.servers import written

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"))
    return [text for kind, text in fenced if kind == language]


def aimed_at(server, text):
    text = text.replace("localhost:8500", server.address)
    return text.replace("localhost:8501", server.endpoints["rest"])


def run_commands(server, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    (block,) = (text for text in blocks("serving.md", "sh") if text.startswith(program))
    return [
        subprocess.check_output(aimed_at(server, command), shell=True, text=True, timeout=60)
        for command in re.split(rf"\n(?={program})", block)
    ]


def test_curl(server):
    rows, columns, classes, status, metadata = map(json.loads, run_commands(server, "curl"))
    assert [row["label"] for row in rows["predictions"]] == ["positive", "negative"]
    assert columns["outputs"]["weights"] == [[0, 1, 0]]
    assert [label for label, _ in classes["results"][0]] == ["negative", "positive"]
    assert status["model_version_status"][0]["state"] == "AVAILABLE"
    assert metadata["model_spec"]["name"] == "reviews"


def test_grpcurl(server):
    services, prediction, status, health = run_commands(server, "grpcurl")
    assert {protos.PREDICTION_SERVICE, protos.MODEL_SERVICE} < set(services.split())
    assert json.loads(prediction)["outputs"]["score"]["float_val"] == [pytest.approx(0.731059)]
    assert "AVAILABLE" in status
    assert json.loads(health) == {"status": "SERVING"}


def test_the_clients(server):
    (script,) = blocks("client.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", aimed_at(server, script)], text=True)
    assert printed.startswith("['positive', 'negative']")
    assert printed.endswith("['positive']\n")


def test_the_config_files(tmp_path):
    texts = enumerate(blocks("serving-flags.md", ""))
    models, batching, monitoring, tls = (written(tmp_path / str(n), text) for n, text in texts)
    assert model_configs(read_config(models, protos.ModelServerConfig))[0].specific == {6, 7}
    assert read_policy(batching).rows == 64
    assert read_config(monitoring, MonitoringConfig).prometheus_config.enable
    assert read_config(tls, SSLConfig).client_verify


def test_the_tables_list_exactly_the_flags_that_are_honoured():
    page = (DOCS / "serving-flags.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"(?m)^\| (`--[^|]+)\|", page))
    assert set(re.findall(r"--(\w+)", first_cells)) == set(ServerSettings.model_fields)
