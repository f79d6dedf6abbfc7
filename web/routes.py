"""The page's addresses. A view or an action answers with a piece of HTML."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError, validate_call

from reviewflow.api.report import report
from reviewflow.corpus.limits import MAX_ROW_CHARACTERS
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.web.guard import add_headers, guard
from reviewflow.web.rendering import render
from reviewflow.web.tabs import Tabs

_SCRIPTS = ("page.js", "queue.js")

_log = logging.getLogger("reviewflow.ui")


def application(tabs: Tabs, key: str) -> web.Application:
    site = tabs.site

    async def to_page(_: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{key}/")

    async def page(_: web.Request) -> web.Response:
        return _html(render("shell.html", site=site))

    async def run_report(request: web.Request) -> web.Response:
        run = int(request.match_info["run"]) if "run" in request.match_info else None
        found = await asyncio.to_thread(report, run, index=run is None, **site.where)
        return _html(await asyncio.to_thread(found.path.read_text, "utf-8"))

    app = web.Application(
        middlewares=[guard(key), _errors_as_text], client_max_size=MAX_ROW_CHARACTERS
    )
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get(f"/{key}", to_page),
            web.get(f"/{key}/", page),
            web.get(f"/{key}/reports/index.html", run_report),
            web.get(rf"/{key}/reports/run-{{run:\d{{1,9}}}}.html", run_report),
            *(web.get(f"/{key}/{name}", _script(name)) for name in _SCRIPTS),
            *(web.get(f"/{key}/view/{name}", _view(one)) for name, one in tabs.views.items()),
            *(web.post(f"/{key}/do/{name}", _action(one)) for name, one in tabs.actions.items()),
        ]
    )
    return app


def _html(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/html")


def _script(name: str) -> Handler:
    source = files(__package__).joinpath("templates", name).read_text("utf-8")

    async def script(_: web.Request) -> web.Response:
        return web.Response(text=source, content_type="text/javascript")

    return script


def _view(show: Callable[..., str]) -> Handler:
    call = _off_the_loop(show)

    async def view(request: web.Request) -> web.Response:
        try:
            return _html(await call(dict(request.query)))
        except ReviewflowError as error:
            return _html(render("nothing.html", message=str(error)))

    return view


def _action(act: Callable[..., str]) -> Handler:
    call = _off_the_loop(act)

    async def action(request: web.Request) -> web.Response:
        try:
            arguments = await request.json() if request.content_type == "application/json" else None
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            raise InputError("Send the action's arguments as one JSON object.")
        return _html(await call(arguments))

    return action


def _off_the_loop(function: Callable[..., str]) -> Callable[[dict[str, Any]], Awaitable[str]]:
    checked = validate_call(function)
    return lambda arguments: asyncio.to_thread(lambda: checked(**arguments))


@web.middleware
async def _errors_as_text(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors())
        raise web.HTTPBadRequest(text=" ".join(faults)) from None
    except ReviewflowError as error:
        raise web.HTTPConflict(text=str(error)) from None
    except OSError as error:
        _log.exception("The page could not read or write a file.")
        raise web.HTTPInternalServerError(text=f"{error}.") from None
