"""Serve a workspace's models, or those that TensorFlow Serving's flags name."""

import threading
from collections.abc import Callable

from reviewflow.serving.server.app import Endpoints, run_server
from reviewflow.serving.server.versions.sources import flag_source, workspace_source
from reviewflow.serving.settings import ServerSettings
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

# Upstream leaves these off. That holds when its flags name the models, so that scripts run alike.
_WORKSPACE_DEFAULTS = {"rest_api_port": 8501, "enable_metrics": True}


def serve(
    workspace: StrPath = DEFAULT_WORKSPACE,
    settings: ServerSettings | None = None,
    *,
    log_requests: bool = False,
    on_ready: Callable[[Endpoints], None] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Serve each model's live version over gRPC and REST, following pushes and rollbacks.

    Blocks until SIGTERM or SIGINT (on the main thread) or until `stop` is set, then finishes the
    requests in flight. `on_ready` is called once the ports are open. Events go to the logger
    `reviewflow.serving`. Raises ReviewflowError if the server cannot start.

    With `log_requests`, requests and their answers are kept in the workspace.
    """
    settings = settings or ServerSettings()
    if log_requests:
        settings = settings.model_copy(update={"log_requests": True})
    if settings.names_models:
        source = flag_source(settings)
    else:
        opened = Workspace.open(workspace)
        if settings.model_name:
            opened.export(settings.model_name)  # raises if there is no such model
        chosen = settings.model_dump(exclude_unset=True)
        settings = ServerSettings.model_validate(_WORKSPACE_DEFAULTS | chosen)
        source = workspace_source(opened, settings)
    run_server(source, settings, on_ready, stop)
