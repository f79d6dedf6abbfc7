"""The page's templates, over the report's styles, charts and filters."""

import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup, escape

from reviewflow.reports import pages
from reviewflow.terminal import printable

# Users' texts are full of these, and a browser shows them as what they are.
_SPACES = str.maketrans({"\t": " ", "\r": "", "\x85": "\n", "\u2028": "\n", "\u2029": "\n"})


def render(template: str, **facts: Any) -> str:
    html = _environment().get_template(template).render(facts)
    return printable(html.translate(_SPACES), keep_lines=True)


def _with_code(message: str) -> Markup:
    """A message for the terminal, with its `commands` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))


@cache
def _environment() -> Environment:
    report = pages.environment()
    assert report.loader
    environment = report.overlay(loader=ChoiceLoader([PackageLoader(__package__), report.loader]))
    environment.filters = report.filters | {"with_code": _with_code}
    return environment
