"""The sockets that a server listens on."""

import asyncio
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

from reviewflow.errors import InputError, SettingsError
from reviewflow.serving.protos import SSLConfig
from reviewflow.serving.server.api.service import Service
from reviewflow.serving.server.config_files import read_config
from reviewflow.serving.settings import ANY_PORT, ServerSettings

if TYPE_CHECKING:
    from aiohttp import web

_log = logging.getLogger(__name__)


def grpc_server(settings: ServerSettings) -> grpc.Server:
    options: dict[str, int | str] = {
        "grpc.max_receive_message_length": settings.max_message_bytes,
        "grpc.max_send_message_length": -1,
        # Else a second server on the port would start, and take half of the connections.
        "grpc.so_reuseport": 0,
        # gRPC cancels calls beyond these while the loop is busy. Our own queue's answer is clearer.
        "grpc.server.max_pending_requests": 4 * settings.max_pending_requests,
        "grpc.server.max_pending_requests_hard_limit": 8 * settings.max_pending_requests,
    }
    for argument in filter(None, settings.grpc_channel_arguments.split(",")):
        key, _, value = argument.partition("=")
        whole = value.removeprefix("-").isdecimal() and abs(int(value)) < 2**31
        options[key] = int(value) if whole else value
    return grpc.server(ThreadPoolExecutor(8, "grpc"), options=list(options.items()))


def read_credentials(file: Path) -> grpc.ServerCredentials:
    config = read_config(file, SSLConfig)
    needed = ["server_key", "server_cert", *(["custom_ca"] if config.client_verify else [])]
    for name in needed:
        if "-----BEGIN" not in getattr(config, name):
            raise SettingsError(f"{file}: {name} must hold PEM text itself, not a file's name.")
    return grpc.ssl_server_credentials(
        [(config.server_key.encode(), config.server_cert.encode())],
        config.custom_ca.encode() or None,
        config.client_verify,
    )


def open_grpc(
    server: grpc.Server, settings: ServerSettings, credentials: grpc.ServerCredentials | None
) -> list[str]:
    """The addresses bound. Raises InputError if one is taken."""

    def bind(address: str) -> int:
        try:
            if credentials:
                return int(server.add_secure_port(address, credentials))
            return int(server.add_insecure_port(address))
        except RuntimeError:
            tls = ", that the TLS key suits its certificate," if credentials else ""
            raise InputError(
                f"Cannot listen for gRPC on {address}. Check that no other program has it{tls} "
                "and that this machine has that address; or choose another --port or --host."
            ) from None

    addresses = [
        _address(host, bind(_address(host, max(settings.port, 0))))
        for host in (_hosts(settings.host, settings.port) if settings.port else ())
    ]
    if settings.grpc_socket_path:
        addresses.append(f"unix:{settings.grpc_socket_path}")
        bind(addresses[-1])
    return addresses


async def open_rest(
    service: Service, metrics_path: str | None
) -> "tuple[web.ServerRunner, str] | None":
    """The runner and its address. As upstream does, gRPC carries on if the port cannot be had."""
    # Imported here, since a server without REST starts sooner without them.
    from aiohttp import web

    from reviewflow.serving.server.api.rest_api import RestApi

    settings = service.settings
    port = settings.rest_api_port
    if port == settings.port != ANY_PORT:
        _log.error("REST is off: --rest_api_port cannot be the same as --port.")
        return None
    server = web.Server(
        RestApi(service, metrics_path).handle,
        handler_cancellation=True,
        auto_decompress=False,
        access_log=None,
    )
    # Later than `close_rest` cuts requests off: if both happen at once, aiohttp logs an error.
    runner = web.ServerRunner(server, shutdown_timeout=settings.drain_seconds + 1)
    await runner.setup()
    hosts = _hosts(settings.host, port)
    try:
        for host in hosts:
            await web.TCPSite(runner, host, max(port, 0), backlog=1024).start()
    except OSError as error:
        await runner.cleanup()
        _log.error("REST is off: %s. Choose another --rest_api_port.", error.strerror or error)
        return None
    return runner, _address(hosts[0], runner.addresses[0][1])


async def close_rest(runner: "web.ServerRunner", grace_seconds: float) -> None:
    """Left to itself, aiohttp gives a request twice its `shutdown_timeout`."""
    closing = asyncio.create_task(runner.cleanup())
    connections = runner.server.connections if runner.server else []
    await asyncio.wait([closing], timeout=grace_seconds)
    for connection in connections:
        if connection.transport:
            connection.transport.abort()
    await closing


def _hosts(host: str, port: int) -> list[str]:
    """Clients resolve `localhost` to either loopback, whatever this machine's resolver says."""
    if host != "localhost":
        return [host.strip("[]")]
    return ["127.0.0.1", "::1"] if port != ANY_PORT and _has_ipv6_loopback() else ["127.0.0.1"]


def _has_ipv6_loopback() -> bool:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
