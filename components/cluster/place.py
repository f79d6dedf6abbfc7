"""This process's place in the cluster that TF_CONFIG describes."""

import json
import os
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal

import psutil
from pydantic import BaseModel, ValidationError

from reviewflow.errors import InputError, ReviewflowError

EXPOSED_VARIABLE = "REVIEWFLOW_TRAIN_ON_EVERY_INTERFACE"
EXAMPLE = (
    '{"cluster": {"chief": ["a:2222"], "worker": ["b:2222"]}, '
    '"task": {"type": "worker", "index": 0}}'
)
_Role = Literal["chief", "master", "worker"]


class _Task(BaseModel):
    type: _Role
    index: int = 0


class _Config(BaseModel):
    cluster: dict[_Role, list[str]] = {}
    task: _Task | None = None


@dataclass(frozen=True)
class Place:
    addresses: list[str]
    """Of all the machines that train, the chief first."""
    number: int

    @classmethod
    def from_environment(cls) -> "Place | None":
        """None for a machine that trains alone."""
        try:
            config = _Config.model_validate_json(os.environ.get("TF_CONFIG") or "{}")
        except ValidationError as error:
            problem = error.errors()[0]
            raise _bad(" ".join([*map(str, problem["loc"][:2]), problem["msg"]])) from None
        roles = sorted(config.cluster)  # "worker" comes last.
        tasks = [(role, index) for role in roles for index in range(len(config.cluster[role]))]
        addresses = [config.cluster[role][index] for role, index in tasks]
        if len(addresses) < 2:
            return None
        if len(set(map(host_and_port, addresses))) < len(addresses):
            raise _bad("it names an address twice")
        if config.task is None or (own := (config.task.type, config.task.index)) not in tasks:
            raise _bad("its task is not in its cluster")
        return cls(addresses, tasks.index(own))

    @property
    def address(self) -> str:
        return self.addresses[self.number]

    def as_tf_config(self) -> str:
        task = {"type": "worker", "index": self.number}
        return json.dumps({"cluster": {"worker": self.addresses}, "task": task})

    def require_unexposed(self) -> None:
        """TensorFlow listens on every interface, whatever it is told, and runs any graph."""
        if os.environ.get(EXPOSED_VARIABLE) == "1":
            return
        if others := _other_addresses(self.address):
            raise InputError(
                f"TensorFlow would listen not only at {self.address} but at {', '.join(others)} "
                "too, and run any code that it is sent there. Train in a container that has "
                f"just one address. Or, if a firewall closes the rest, set {EXPOSED_VARIABLE}=1."
            )


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 65_536):
        raise _bad(f"{address!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def _other_addresses(address: str) -> list[str]:
    """This machine's, less those that only reach whoever can reach `address` too."""
    try:
        given = {ip_address(found[4][0]) for found in socket.getaddrinfo(*host_and_port(address))}
    except OSError as error:
        raise ReviewflowError(f"Cannot look up {address}: {error.strerror}.") from None
    others = []
    for entries in psutil.net_if_addrs().values():
        own = {
            ip_address(entry.address.partition("%")[0])
            for entry in entries
            if entry.family in (socket.AF_INET, socket.AF_INET6)
        }
        same_link = bool(own & given)
        others += [
            str(ip)
            for ip in own - given
            if not (ip.is_loopback or (ip.is_link_local and same_link))
        ]
    return sorted(others)


def _bad(cause: str) -> InputError:
    return InputError(f"TF_CONFIG can't be used: {cause}. It must be like {EXAMPLE}")
