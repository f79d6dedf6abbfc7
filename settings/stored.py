"""Settings as an earlier release stored them, brought up to today's schema."""

from typing import Any

from reviewflow.settings.schema import Settings, fields_of, nested

# Old dotted key: new one. A setting that is gone needs no entry.
_MOVED: dict[str, str] = {}
# For a setting that a record lacks: the value that describes what its release did, where that is
# not the default.
_BEFORE_IT_EXISTED: dict[str, Any] = {"model.pretrained": "none"}


def migrated(stored: Any) -> Any:
    """Takes and gives the full dump of a Settings, and passes a Settings itself on."""
    if not isinstance(stored, dict):
        return stored
    known = dict(fields_of(Settings))
    values = {_MOVED.get(key, key): value for key, value in dotted(stored).items()}
    return nested({k: v for k, v in (_BEFORE_IT_EXISTED | values).items() if k in known})


def stored_settings(stored: dict[str, Any]) -> Settings:
    return Settings.model_validate(migrated(stored))


def dotted(settings: dict[str, Any]) -> dict[str, Any]:
    """A dump's values, by keys such as `gate.metric`."""
    flat: dict[str, Any] = {}
    for name, values in settings.items():
        is_section = isinstance(values, dict)
        flat |= {f"{name}.{key}": v for key, v in values.items()} if is_section else {name: values}
    return flat
