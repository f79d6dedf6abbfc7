import logging
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewflow import __version__
from reviewflow.cli.options import WorkspaceFolder
from reviewflow.cli.output import say, show, show_json
from reviewflow.errors import ReviewflowError
from reviewflow.workspace import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from reviewflow.serving.server.app import Endpoints

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
_UPSTREAM_FAILURE = 255
_DECLARED = ("host", "port", "rest_api_port", "model_name", "model_base_path", "model_config_file")


def _flag(name: str, metavar: str, description: str) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=description)


def command(
    context: typer.Context,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    host: Annotated[
        str, _flag("host", "ADDRESS", "By default loopback. 0.0.0.0 is every interface.")
    ] = "",
    port: Annotated[str, _flag("port", "PORT", "For gRPC, by default 8500.")] = "",
    rest_api_port: Annotated[
        str, _flag("rest_api_port", "PORT", "For REST, by default 8501 for a workspace.")
    ] = "",
    model_name: Annotated[str, _flag("model_name", "NAME", "The one model to serve.")] = "",
    model_base_path: Annotated[
        str, _flag("model_base_path", "DIR", "Serve these versions instead of a workspace.")
    ] = "",
    model_config_file: Annotated[
        str, _flag("model_config_file", "FILE", "Serve the models that it lists instead.")
    ] = "",
    log_requests: Annotated[
        bool,
        typer.Option("--log-requests", help="Keep requests and answers, for monitor and suggest."),
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Once ready, print the addresses as one JSON object.")
    ] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the versions.")] = False,
) -> None:
    """Serve models over gRPC and REST, as TensorFlow Serving does.

    Takes tensorflow_model_server's other flags too, as --name=value. docs/serving-flags.md
    lists them.
    """
    from importlib import metadata

    if version:
        show(f"TensorFlow ModelServer: reviewflow {__version__}")
        show(f"TensorFlow Library: {metadata.version('tensorflow')}")
        return
    # TensorFlow's errors reach us as statuses. Its own log would only repeat them, among chatter.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    from reviewflow.api.serve import serve
    from reviewflow.quiet import chatter_to
    from reviewflow.serving.flags import server_settings, split_flags
    from reviewflow.serving.runtime.c_api import library

    declared = [f"--{k}={v}" for k, v in context.params.items() if v and k in _DECLARED]
    declared += ["--log_requests=true"] * log_requests
    try:
        values, ignored = split_flags([*declared, *context.args])
        for flag in ignored:
            say(f"Ignoring {flag}: this server does not honour it.")
        settings = server_settings(values)
        with chatter_to(None):
            library()
        _log_to_terminal()
        serve(workspace, settings, on_ready=show_json if as_json else _announce)
    except ReviewflowError as error:
        if model_base_path or model_config_file:
            error.exit_status = _UPSTREAM_FAILURE
        raise


def _announce(endpoints: "Endpoints") -> None:
    if not endpoints.models:
        say("There is no model yet. Each is served as soon as it is pushed.")
    say(f"Running gRPC ModelServer at {endpoints.grpc}")
    if endpoints.rest:
        say(f"Exporting HTTP/REST API at http://{endpoints.rest}")


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A closed terminal or log pipe must not stop the loading of versions.
        with suppress(OSError):
            say(self.format(record))


def _log_to_terminal() -> None:
    handler = _TerminalHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("reviewflow.serving")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
