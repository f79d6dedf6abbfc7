"""How new spans differ from earlier ones. Reported, never blocking."""

from pydantic import BaseModel

from reviewflow.storage import Location

DRIFT_FILE = "drift.json"


class Drift(BaseModel):
    feature: str
    """`label`, `length` or `unknown_words`."""
    distance: float
    """L-infinity for labels, else Jensen-Shannon divergence. From 0 to 1."""
    threshold: float
    drifted: bool
    description: str


class DriftReport(BaseModel):
    earlier: list[str]
    newer: list[str]
    features: list[Drift]

    @classmethod
    def read(cls, folder: Location) -> "DriftReport":
        return cls.model_validate_json((folder / DRIFT_FILE).read_bytes())
