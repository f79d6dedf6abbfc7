"""Logs in to the server that `metadata.url` names."""

import os
import socket
import ssl
from urllib.parse import parse_qsl, unquote, urlsplit

from reviewflow.errors import ReviewflowError, SettingsError

PASSWORD_VARIABLE = "REVIEWFLOW_METADATA_PASSWORD"
_TLS_OPTIONS = ("ca", "capath", "cert", "key", "cipher", "verify_server_cert")
_ACCESS_DENIED = 1045
_LOGIN_SECONDS = 20


def log_in(address: str) -> socket.socket:
    """A connection that is ready for queries. Raises ReviewflowError with the server's words."""
    import pymysql

    url = urlsplit(address)
    try:
        port = url.port or 3306
    except ValueError:
        raise SettingsError(f"metadata.url has a bad port: {address}.") from None
    try:
        connection = pymysql.connect(
            host=url.hostname,
            port=port,
            user=unquote(url.username or ""),
            password=os.fsencode(os.environ.get(PASSWORD_VARIABLE, "")),
            ssl=_tls(dict(parse_qsl(url.query, keep_blank_values=True))),
            # What ML Metadata's own client asks for. A stored history is only readable in this.
            charset="latin1",
            autocommit=None,
            connect_timeout=_LOGIN_SECONDS,
            read_timeout=_LOGIN_SECONDS,
        )
    except pymysql.Error as error:
        hint = f" The password comes from {PASSWORD_VARIABLE}." * (error.args[0] == _ACCESS_DENIED)
        raise ReviewflowError(
            f"Cannot open ML Metadata at {address}: {error.args[-1]}.{hint}"
        ) from None
    # Private: PyMySQL has no public way to hand over its socket.
    taken, connection._sock = connection._sock, None
    connection._rfile.close()
    taken.settimeout(None)
    return taken


def _tls(options: dict[str, str]) -> ssl.SSLContext | None:
    """Any option makes TLS a must. With none, it is used where the server offers it."""
    if unknown := [key for key in options if key not in _TLS_OPTIONS]:
        known = ", ".join(_TLS_OPTIONS)
        raise SettingsError(f"metadata.url has no option {unknown[0]!r}. It has: {known}.")
    if not options:
        return None
    try:
        context = ssl.create_default_context(cafile=options.get("ca"), capath=options.get("capath"))
        if "cert" in options:
            context.load_cert_chain(options["cert"], options.get("key"))
        if "cipher" in options:
            context.set_ciphers(options["cipher"])
    except OSError as error:
        raise SettingsError(f"Cannot use the TLS options of metadata.url: {error}.") from None
    # The certificates that MySQL makes for itself would not pass.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if options.get("verify_server_cert") in ("0", "false"):
        context.check_hostname = False
        if not options.keys() & {"ca", "capath"}:
            context.verify_mode = ssl.CERT_NONE
    return context
