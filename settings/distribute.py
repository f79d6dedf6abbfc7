"""Which devices train together."""

from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from reviewflow.section import Section


class DistributeSettings(Section):
    devices: list[Annotated[str, AfterValidator(str.upper)]] = Field(default_factory=list)
    """Devices of the run's own machine that train together, such as `["GPU:0", "GPU:1"]`. Several
    machines are named in TF_CONFIG instead, and each then trains with all its GPUs."""

    @model_validator(mode="after")
    def _names_each_once(self) -> "DistributeSettings":
        if len(set(self.devices)) < len(self.devices):
            raise ValueError("a device is named twice.")
        return self
