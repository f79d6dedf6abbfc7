"""How a server behaves. Each field is a flag, under TensorFlow Serving's name where it has one."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from reviewflow.section import Section
from reviewflow.serving.runtime import CPUS

ANY_PORT = -1
Port = Annotated[int, Field(ge=ANY_PORT, le=65535)]


class ServerSettings(Section):
    host: str = Field(default="localhost", min_length=1)
    """The address to listen on. `localhost` is both loopbacks; `0.0.0.0` is every interface."""
    port: Port = 8500
    """gRPC's port. 0 turns it off, and -1 takes any free one."""
    grpc_socket_path: Path | None = None
    """A Unix socket that also serves gRPC."""
    rest_api_port: Port = 0
    """REST's port. 0 turns it off, and -1 takes any free one."""
    rest_api_timeout_in_ms: int = 30_000
    """A REST request's deadline. 0 or less means none."""
    rest_api_enable_cors_support: bool = False
    """Let pages from any origin call the REST API."""
    grpc_channel_arguments: str = Field(default="", pattern=r"^([^=,]+=[^,]*,?)*$")
    """`key=value,key=value`, passed to gRPC."""
    grpc_max_threads: PositiveInt = 4 * CPUS
    """How many runs of an unbatched model may overlap."""
    enable_grpc_healthcheck_service: bool = True
    """Serve `grpc.health.v1`."""
    ssl_config_file: Path | None = None
    """An `SSLConfig` that turns on TLS for gRPC."""
    monitoring_config_file: Path | None = None
    """A `MonitoringConfig` that turns on Prometheus metrics on the REST port."""
    enable_metrics: bool = False
    """Serve Prometheus metrics at their default path, with no monitoring config."""
    allow_remote_reload: bool = False
    """Accept HandleReloadConfigRequest from other machines."""
    drain_seconds: NonNegativeFloat = 25
    """How long requests in flight may take after SIGTERM."""

    model_name: str | None = None
    """The name of the model in `model_base_path`, or the one model of a workspace to serve."""
    model_base_path: str | None = None
    """A folder of numbered versions to serve, in place of a workspace."""
    model_config_file: Path | None = None
    """A `ModelServerConfig` that lists the models to serve, in place of a workspace."""
    model_config_file_poll_wait_seconds: float = 0
    """Seconds between readings of that file. 0 reads it once."""
    file_system_poll_wait_seconds: float = 1
    """Seconds between looks for new versions. 0 looks once."""
    max_num_load_retries: NonNegativeInt = 5
    """Further attempts at a version that failed to load and whose files have not changed."""
    load_retry_interval_micros: int = 60_000_000
    """The wait before each of those. Below 0 it is 0."""
    allow_version_labels_for_unavailable_models: bool = False
    """Accept a new label whose version is not loaded yet."""
    saved_model_tags: str = "serve"
    """The meta graph's tags, separated by commas."""
    prefer_tflite_model: bool = False
    """Load a version's `model.tflite`, if it has one."""
    enable_model_warmup: bool = True
    """Run a version's warm-up requests before it serves."""
    num_request_iterations_for_warmup: NonNegativeInt = 0
    """How often each is run. 0 means once."""

    enable_batching: bool | None = None
    """Unset, only models that reviewflow exported are batched."""
    batching_parameters_file: Path | None = None
    """A `BatchingParameters` for all models."""
    enable_per_model_batching_parameters: bool = False
    """Take them from each version's `batching_params.pbtxt` instead."""
    tensorflow_intra_op_parallelism: NonNegativeInt = 0
    """Threads within an op. 0 chooses."""
    tensorflow_inter_op_parallelism: NonNegativeInt = 0
    """Threads between ops. 0 chooses."""
    tensorflow_session_parallelism: NonNegativeInt = 0
    """Sets both."""
    enable_signature_method_name_check: bool = False
    """Refuse a signature whose `method_name` does not suit the call."""
    enable_serialization_as_tensor_content: bool = False
    """Send numeric outputs in `tensor_content` rather than in the typed fields."""

    log_requests: bool = False
    """Keep requests and their answers in the workspace, for `monitor` and `suggest`."""
    request_log_rate: float = Field(default=1, gt=0, le=1)
    """The share of requests that it keeps."""
    request_log_max_bytes: int = Field(default=1 << 30, ge=1 << 16)
    """For each model's logs. The oldest go first."""
    request_log_max_days: PositiveFloat = 30
    """How long a logged request is kept."""

    max_message_bytes: int = Field(default=64 << 20, ge=1, le=2**31 - 1)
    """The largest request, also after gzip or a tensor's short form is expanded."""
    max_text_request_bytes: PositiveInt = 16 << 20
    """The same for models that reviewflow exported, if it is less."""
    max_texts_per_request: PositiveInt = 10_000
    """For those models."""
    max_text_bytes: PositiveInt = 1 << 20
    """The longest text for those models, in UTF-8."""
    max_answer_values: PositiveInt = 4_000_000
    """The most strings and numbers in an answer of theirs."""
    max_pending_requests: PositiveInt = 4096
    """Requests that one version may have waiting or running."""

    def request_limit(self, *, ours: bool) -> tuple[int, str]:
        """The most bytes in a request, and the flag that says so."""
        if ours and self.max_text_request_bytes < self.max_message_bytes:
            return self.max_text_request_bytes, "max_text_request_bytes"
        return self.max_message_bytes, "max_message_bytes"

    @property
    def max_pending_bytes(self) -> int:
        return 4 * self.max_message_bytes

    @property
    def names_models(self) -> bool:
        """Whether the flags say what to serve, as they must for `tensorflow_model_server`."""
        return bool(self.model_base_path or self.model_config_file)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not self.port and not self.grpc_socket_path:
            raise ValueError("Give --port or --grpc_socket_path: gRPC needs one of them.")
        if self.request_log_rate < 1 and not self.log_requests:
            raise ValueError("--request_log_rate needs --log_requests.")
        per_model = self.enable_per_model_batching_parameters
        if (self.batching_parameters_file or per_model) and not self.enable_batching:
            raise ValueError("Batching parameters need --enable_batching.")
        if (
            self.tensorflow_session_parallelism
            and self.tensorflow_intra_op_parallelism
            and self.tensorflow_inter_op_parallelism
        ):
            raise ValueError(
                "Give --tensorflow_session_parallelism, or the intra-op and inter-op flags, "
                "not all three."
            )
        return self
