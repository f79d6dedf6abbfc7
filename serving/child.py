"""The process that `running_server` starts. It reports one line of JSON on standard output."""

import json
import logging
import os
import sys
from pathlib import Path

from reviewflow.errors import ReviewflowError
from reviewflow.lifeline import end_with_parent
from reviewflow.serving.server.app import run_server
from reviewflow.serving.server.versions.model_config import ModelConfig
from reviewflow.serving.server.versions.sources import ModelSource
from reviewflow.serving.settings import ANY_PORT, ServerSettings


def _report(**fields: str) -> None:
    os.write(sys.stdout.fileno(), f"{json.dumps(fields)}\n".encode())


def main(base_path: str, name: str) -> None:
    end_with_parent()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s server: %(message)s")
    source = ModelSource(lambda: [ModelConfig(name, Path(base_path).absolute())], patient=False)
    settings = ServerSettings(port=ANY_PORT, drain_seconds=1)
    try:
        run_server(source, settings, lambda endpoints: _report(address=endpoints.grpc))
    except ReviewflowError as error:
        _report(error=str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
