import json
import shutil
from dataclasses import replace

import pytest
import yaml
from google.protobuf.json_format import ParseDict
from kfp import components, local
from kfp.kubernetes.kubernetes_executor_config_pb2 import KubernetesExecutorConfig
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineSpec

import reviewflow
from reviewflow.errors import InputError
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from tests.quick import cli
from tests.reviews import reviews, write_csv

IMAGE = "registry.example/reviewflow-python:1"
AWKWARD = "it's {{$.pipeline_job_name}} {{channel:task=;name=a;type=String;}} $(HOME) %41 리뷰"


def test_the_spec_fits_kubeflows_schema_and_holds_no_path_of_this_machine(tmp_path):
    options = ["--volume=texts", "--mount=/mnt/texts", "--secret=db", "--set=name=My_Model"]
    printed = cli("kubeflow", "incoming", "--image", IMAGE, *options, cwd=tmp_path).stdout
    document, platform = yaml.safe_load_all(printed)
    spec = ParseDict(document, PipelineSpec())  # Refuses unknown fields and wrong types.
    assert spec.pipeline_info.name == "reviewflow-my-model"
    assert str(tmp_path) not in printed
    assert not list(tmp_path.iterdir())

    named = {task.task_info.name: (key, task) for key, task in spec.root.dag.tasks.items()}
    order = ["begin", *COMPONENTS, "finish", "verdict"]
    assert set(named) == set(order)
    pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    for place, name in enumerate(order):
        task = named[name][1]
        assert place == 0 or named[order[place - 1]][0] in task.dependent_tasks
        assert not task.caching_options.enable_cache
        assert task.retry_policy.max_retry_count == (0 if name == "verdict" else 2)
        label = spec.components[task.component_ref.name].executor_label
        container = document["deploymentSpec"]["executors"][label]["container"]
        assert container["image"] == IMAGE
        assert "pip install" not in str(container)
        if name != "verdict":
            pod = ParseDict(pods[label], KubernetesExecutorConfig())
            assert [(m.constant, m.mount_path) for m in pod.pvc_mount] == [("texts", "/mnt/texts")]
            assert pod.secret_as_env[0].key_to_env[0].env_var == "REVIEWFLOW_METADATA_PASSWORD"


def test_each_task_can_be_configured():
    def configure(name, task):
        if name == "Trainer":
            task.set_memory_limit("8G")

    command = reviewflow.RunCommand("https://data.example/rows.csv", push=False)
    spec = reviewflow.kubeflow_pipeline(command, IMAGE, configure=configure).pipeline_spec
    assert str(spec).count('"8G"') == 1
    assert "Pusher" not in str(spec)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({"data": "/home/me/rows.csv"}, {}, "could not reach /home/me/rows.csv"),
        ({"workspace": "../workspace"}, {}, r"could not reach \.\./workspace"),
        ({"assignments": "artifacts.url=/shared"}, {}, "could not reach /shared"),
        ({}, {"mount": "texts"}, "can't be mounted at texts"),
        ({}, {"mount": None}, "no file or folder incoming"),
        ({}, {"volume": "My Texts"}, "--volume takes"),
        ({}, {"image": " "}, "--image must"),
    ],
)
def test_what_a_pod_could_not_use_is_refused(given, options, message):
    command = reviewflow.RunCommand(**{"data": "incoming"} | given)
    with pytest.raises(InputError, match=message):
        reviewflow.kubeflow_pipeline(command, **{"image": IMAGE, "mount": "/mnt/texts"} | options)


@pytest.mark.slow
def test_kfps_local_runner_pushes_rests_and_shows_a_refusal(command, data, tmp_path, capsys):
    data = data.rename(tmp_path / AWKWARD)
    arguments = replace(command, data=[AWKWARD], workspace="workspace").arguments()
    source = cli("kubeflow", "--image", IMAGE, *arguments, cwd=tmp_path).stdout
    pipeline, outputs = components.load_component_from_text(source), tmp_path / "outputs"
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(outputs))

    def result():
        (file,) = outputs.glob("*/finish/result")
        found = json.loads(file.read_bytes())
        shutil.rmtree(outputs)
        return found["outcome"], found["live_version"]

    assert pipeline().output == "pushed"
    (reported,) = outputs.glob("*/finish/executor_output.json")
    assert "accuracy" in reported.read_text()
    assert result() == ("pushed", 3)
    run = reviewflow.status(workspace=command.workspace).runs[-1]
    assert (run.id, run.outcome) == (3, "pushed")

    assert pipeline().output == "unchanged"
    assert result() == ("unchanged", 3)

    other = {"positive": "negative", "negative": "positive"}
    write_csv(data / "week-4.csv", [(text, other[y]) for text, y in reviews(400, skip=3000)])
    capsys.readouterr()
    with pytest.raises(RuntimeError, match="verdict"):
        pipeline()
    assert "labels may be swapped" in capsys.readouterr().out.partition("Refused.")[2]
    assert result() == ("refused", 3)
