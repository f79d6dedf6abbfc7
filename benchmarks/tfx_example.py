"""Runs TFX's own IMDB example, unchanged, and writes each component's time to seconds.json.

python -m benchmarks.tfx_example FOLDER   (FOLDER/data holds a CSV of `text` and a 0 or 1 `label`)
"""

import json
import sys
import time
from pathlib import Path


def main(folder: Path) -> None:
    started = time.perf_counter()
    from tfx.dsl.compiler import constants
    from tfx.examples.imdb import imdb_pipeline_native_keras as example
    from tfx.orchestration.portable import runtime_parameter_utils, tfx_runner

    from reviewflow.components.base import IN_PROCESS_RUNNER
    from reviewflow.pipeline.runs.compiling import node_names, run_node

    pipeline = example._create_pipeline(
        pipeline_name="imdb",
        pipeline_root=str(folder / "pipeline"),
        data_root=str(folder / "data"),
        module_file=str(Path(example.__file__).with_name("imdb_utils_native_keras.py")),
        serving_model_dir=str(folder / "serving"),
        metadata_path=str(folder / "metadata.db"),
        beam_pipeline_args=[IN_PROCESS_RUNNER],
    )
    compiled = tfx_runner._make_pipeline_proto(pipeline)
    runtime_parameter_utils.substitute_runtime_parameter(
        compiled, {constants.PIPELINE_RUN_ID_PARAMETER_NAME: "run"}
    )
    seconds = {"Imports": time.perf_counter() - started}
    for name in node_names(compiled):
        started = time.perf_counter()
        run_node(compiled, name)
        seconds[name.removeprefix("Csv")] = time.perf_counter() - started
    (folder / "seconds.json").write_text(json.dumps(seconds), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
