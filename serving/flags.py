"""`tensorflow_model_server`'s command line."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from reviewflow.errors import SettingsError
from reviewflow.serving.settings import ServerSettings

_SWITCHES = {
    name
    for name, field in ServerSettings.model_fields.items()
    if field.annotation in (bool, bool | None)
}


def split_flags(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The values of the flags that we honour, and the arguments that we do not.

    Beside upstream's `--name=value` and bare switches, this takes `--name value` and dashes.
    """
    values: dict[str, str] = {}
    ignored: list[str] = []
    rest = deque(arguments)
    while rest:
        flag, equals, value = rest.popleft().partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if not flag.startswith("--") or name not in ServerSettings.model_fields:
            ignored.append(flag)
        elif equals:
            values[name] = value
        elif name in _SWITCHES:
            spelled_out = rest and rest[0].lower() in ("true", "false")
            values[name] = rest.popleft() if spelled_out else "true"
        elif rest and not rest[0].startswith("--"):
            values[name] = rest.popleft()
        else:
            raise SettingsError(f"{flag} needs a value, as in {flag}=VALUE.")
    # Scripts pass `--flag=` to mean the default.
    return {name: value for name, value in values.items() if value}, ignored


def server_settings(values: Mapping[str, Any]) -> ServerSettings:
    """Raises SettingsError, in the words of the command line, for a value that cannot be."""
    try:
        return ServerSettings.model_validate(values)
    except ValidationError as error:
        raise SettingsError("\n".join(map(_explain, error.errors()))) from None


def _explain(problem: Mapping[str, Any]) -> str:
    if not problem["loc"]:
        return str(problem["ctx"]["error"])
    return f"--{problem['loc'][0]} cannot be {problem['input']!r}. {problem['msg']}."
