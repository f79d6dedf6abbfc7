"""The connection to ML Metadata: SQLite in the workspace, or a database server."""

import os
from urllib.parse import unquote, urlsplit

from ml_metadata.proto import metadata_store_pb2

from reviewflow.workspace import Workspace

PASSWORD_VARIABLE = "REVIEWFLOW_METADATA_PASSWORD"


def connection_config(workspace: Workspace) -> metadata_store_pb2.ConnectionConfig:
    config = metadata_store_pb2.ConnectionConfig()
    if not workspace.metadata_url:
        # SQLite reads this as a URI, in which these three have a meaning.
        escapes = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})
        config.sqlite.filename_uri = f"file:{str(workspace.metadata).translate(escapes)}"
        config.sqlite.connection_mode = config.sqlite.READWRITE_OPENCREATE
        return config
    url = urlsplit(workspace.metadata_url)
    server = config.mysql if url.scheme == "mysql" else config.postgresql
    server.host, server.user = url.hostname, unquote(url.username or "")
    server.password = os.environ.get(PASSWORD_VARIABLE, "")
    if url.scheme == "mysql":
        server.database, server.port = url.path[1:], url.port or 3306
    else:
        server.dbname, server.port = url.path[1:], str(url.port or 5432)
    return config
