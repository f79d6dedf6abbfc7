"""The connection to ML Metadata: SQLite in the workspace, or a MariaDB or MySQL server."""

import os
import uuid
from typing import Any
from urllib.parse import urlsplit

from reviewflow.atomic import drafting
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.install import ensure_installed
from reviewflow.quiet import chatter_to
from reviewflow.store.mysql.login import log_in
from reviewflow.store.mysql.relay import relay_to
from reviewflow.workspace import Workspace

_OWNER_TYPE = "reviewflow.Workspace"
_IDENTITY_FILE = "metadata.id"


def open_store(workspace: Workspace) -> Any:
    """The workspace's MetadataStore. Raises ReviewflowError if it can't be had."""
    store = _connect(connection_config(workspace), workspace.metadata_url or workspace.metadata)
    if workspace.metadata_url:
        _claim(store, workspace)
    return store


def require_reachable(url: str) -> None:
    """Check the database of a workspace that is about to be made."""
    if _owner(_connect(_server_config(url), url)):
        raise _taken(url)


def connection_config(workspace: Workspace) -> Any:
    """ML Metadata's ConnectionConfig."""
    if workspace.metadata_url:
        return _server_config(workspace.metadata_url)
    config = _empty_config()
    # SQLite reads this as a URI, in which these three have a meaning.
    escapes = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})
    config.sqlite.filename_uri = f"file:{str(workspace.metadata).translate(escapes)}"
    writable = os.access(workspace.root, os.W_OK)
    modes = config.sqlite
    config.sqlite.connection_mode = modes.READWRITE_OPENCREATE if writable else modes.READONLY
    return config


def _empty_config() -> Any:
    ensure_installed()
    from ml_metadata.proto.metadata_store_pb2 import ConnectionConfig

    return ConnectionConfig()


def _server_config(url: str) -> Any:
    log_in(url).close()  # Raises the cause, where ML Metadata would give none.
    config = _empty_config()
    config.mysql.socket, config.mysql.database = str(relay_to(url)), urlsplit(url).path[1:]
    return config


def _connect(config: Any, where: object) -> Any:
    import ml_metadata

    try:
        with chatter_to(None):
            return ml_metadata.MetadataStore(config)
    except RuntimeError as error:
        raise ReviewflowError(f"Cannot open ML Metadata at {where}: {str(error).strip()}") from None


def _claim(store: Any, workspace: Workspace) -> None:
    """A database serves one workspace: the lock and the artifacts are that workspace's alone."""
    from ml_metadata.proto.metadata_store_pb2 import Context, ContextType

    identity = workspace.root / _IDENTITY_FILE
    if not identity.is_file():
        with drafting(identity) as draft:
            draft.write_text(uuid.uuid4().hex, encoding="ascii")
    ours = identity.read_text(encoding="ascii")
    if _owner(store) is None:
        type_id = store.put_context_type(ContextType(name=_OWNER_TYPE))
        store.put_contexts([Context(type_id=type_id, name=ours)])
    if _owner(store) != ours:
        raise _taken(str(workspace.metadata_url))


def _owner(store: Any) -> str | None:
    claims = store.get_contexts_by_type(_OWNER_TYPE)
    return min(claims, key=lambda claim: claim.id).name if claims else None


def _taken(url: str) -> InputError:
    return InputError(f"{url} holds the history of another workspace. Name a new database.")
