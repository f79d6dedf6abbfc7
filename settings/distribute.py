"""Which machines and devices train together."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from reviewflow.section import Section


class DistributeSettings(Section):
    workers: list[str] = Field(default_factory=list)
    """HOST:PORT of each `reviewflow worker`. They train together, each with all its GPUs if it
    has any. Unset, the run's own process trains."""
    devices: list[Annotated[str, AfterValidator(str.upper)]] = Field(default_factory=list)
    """Devices of the run's own machine that train together, such as `["GPU:0", "GPU:1"]`."""

    @model_validator(mode="after")
    def _names_places(self) -> "DistributeSettings":
        if self.workers and self.devices:
            raise ValueError("give workers or devices, not both.")
        places = [*map(host_and_port, self.workers), *self.devices]
        if len(set(places)) < len(places):
            raise ValueError("a worker or device is named twice.")
        return self


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (re.fullmatch(r"[^/,\s]+:[0-9]+", address) and 0 < int(port) < 65_536):
        raise ValueError(f"{address!r} is not HOST:PORT.")
    return host.strip("[]"), int(port)
