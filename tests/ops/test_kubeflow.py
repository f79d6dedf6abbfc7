import json
from argparse import Namespace
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest
import yaml
from google.protobuf.json_format import ParseDict

import reviewflow
from reviewflow.cli.app import main
from reviewflow.pipeline.orchestrators.steps import COMPONENTS

schema = pytest.importorskip("kfp.pipeline_spec.pipeline_spec_pb2")
IMAGE = "registry.example/reviewflow:1"


def test_the_spec_fits_kubeflows_schema(command, workspace, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["kubeflow", "--image", IMAGE, *command.arguments()])
    document = yaml.safe_load(capsys.readouterr().out)
    spec = ParseDict(document, schema.PipelineSpec())  # Refuses unknown fields and wrong types.
    executors = ParseDict(document["deploymentSpec"], schema.PipelineDeploymentConfig()).executors
    assert spec.schema_version == "2.1.0"

    tasks, steps = spec.root.dag.tasks, set()
    for name, task in tasks.items():
        component = spec.components[task.component_ref.name]
        assert set(task.inputs.artifacts) == set(component.input_definitions.artifacts)
        assert set(task.inputs.parameters) == set(component.input_definitions.parameters)
        for source in (one.task_output_artifact for one in task.inputs.artifacts.values()):
            assert source.producer_task in task.dependent_tasks
            outputs = spec.components[source.producer_task].output_definitions.artifacts
            assert source.output_artifact_key in outputs
        executor = executors[component.executor_label]
        if not executor.HasField("importer"):
            assert executor.container.image == IMAGE
            steps.add(name)

    # `step` and the Airflow DAG list the components without building the graph.
    assert steps == set(COMPONENTS)
    for place, name in enumerate(COMPONENTS):
        assert steps & set(tasks[name].dependent_tasks) <= set(COMPONENTS[:place])
    status = reviewflow.status(workspace=workspace)
    assert (status.live_version, status.runs[-1].outcome) == (2, "compiled")


def test_it_compiles_with_nothing_new_and_under_any_name(command, trained, workspace):
    unchanged = replace(command, data=[trained.data], push=False)
    assert "Pusher" not in reviewflow.kubeflow_spec(unchanged, IMAGE)["components"]
    assert reviewflow.begin_run(unchanged).result.outcome == "unchanged"
    renamed = replace(unchanged, assignments=[*command.assignments, "name=My_Model"])
    assert reviewflow.kubeflow_spec(renamed, IMAGE)["pipelineInfo"]["name"] == "my-model"


@pytest.mark.slow
def test_each_containers_entry_point_runs(command, workspace, tmp_path):
    """With local folders for artifacts, and this loop for Kubeflow's driver."""
    from tfx.orchestration.kubeflow.v2.container import kubeflow_v2_run_executor as entry

    spec, made = reviewflow.kubeflow_spec(command, IMAGE), {}
    tasks = spec["root"]["dag"]["tasks"]
    graph = {name: task.get("dependentTasks", []) for name, task in tasks.items()}
    for name in TopologicalSorter(graph).static_order():
        component, inputs = spec["components"][name], tasks[name].get("inputs", {})
        executor = spec["deploymentSpec"]["executors"][component["executorLabel"]]
        imported = executor.get("importer", {}).get("artifactUri", {}).get("constant")
        outputs = component["outputDefinitions"]["artifacts"]
        for key, output in outputs.items():
            (tmp_path / name / key).mkdir(parents=True)
            uri = imported or str(tmp_path / name / key)
            made[name, key] = {"name": f"{name}/{key}", "uri": uri, "type": output["artifactType"]}
        if imported:
            continue
        sources = {k: v["taskOutputArtifact"] for k, v in inputs.get("artifacts", {}).items()}
        invocation = {
            "inputs": {
                "artifacts": {
                    key: {"artifacts": [made[one["producerTask"], one["outputArtifactKey"]]]}
                    for key, one in sources.items()
                },
                "parameterValues": {
                    key: value["runtimeValue"]["constant"]
                    for key, value in inputs.get("parameters", {}).items()
                },
            },
            "outputs": {
                "artifacts": {key: {"artifacts": [made[name, key]]} for key in outputs},
                "outputFile": str(tmp_path / name / "output.json"),
            },
        }
        words = [
            json.dumps(invocation) if w == "{{$}}" else w for w in executor["container"]["args"]
        ]
        flags = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
        entry._run_executor(Namespace(**flags), [])
        reported = json.loads((tmp_path / name / "output.json").read_text())["artifacts"]
        for key in outputs:
            made[name, key]["metadata"] = reported[key]["artifacts"][0].get("metadata", {})
    assert reviewflow.status(workspace=workspace).live_version == 3
