"""What our components share."""

from typing import Any

import apache_beam as beam
from tfx.dsl.components.base import base_beam_executor
from tfx.types import Artifact

Artifacts = dict[str, list[Artifact]]
Properties = dict[str, Any]

# Beam's default local runner downloads a binary.
IN_PROCESS_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"


class BeamExecutor(base_beam_executor.BaseBeamExecutor):
    def beam_pipeline(self) -> beam.Pipeline:
        """A pipeline with the run's Beam options: in process, unless they name a runner."""
        options = [IN_PROCESS_RUNNER, "--no_pipeline_type_check", *(self._beam_pipeline_args or ())]
        return beam.Pipeline(argv=options)
