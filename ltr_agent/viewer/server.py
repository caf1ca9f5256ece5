"""The debugger over HTTP."""

import json
import mimetypes
import re
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ltr_agent.errors import InputError, LtrError
from ltr_agent.viewer import forms
from ltr_agent.viewer.debugger import Debugger
from ltr_agent.viewer.export import to_html
from ltr_agent.viewer.guard import Guard
from ltr_agent.viewer.page import page
from ltr_agent.viewer.pictures import jpegs, video_of
from ltr_agent.viewer.view import Json

SIDES = range(32, 1921)  # Of a frame, in pixels.


def create_app(debugger: Debugger, token: str) -> ASGIApp:
    """Every request must carry `token` in its query. A refusal is one line of plain text."""
    store = debugger.store

    def home() -> Response:
        html, policy = page("ltr debug", {}, live=True)
        return HTMLResponse(html, headers={"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"})

    def video(run_id: str) -> Response:
        path = video_of(store.load(run_id).tree).path
        guess = mimetypes.guess_type(path.name)[0] or ""
        return FileResponse(
            path, media_type=guess if guess.startswith(("video/", "audio/")) else "application/octet-stream"
        )

    def frame(run_id: str, form: forms.Framing) -> Response:
        if form.side not in SIDES:
            raise InputError(f"A frame's side runs from {SIDES[0]} to {SIDES[-1]} pixels.")
        [file] = jpegs(video_of(store.load(run_id).tree), [form.time], form.side)
        return Response(file, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    def export(run_id: str) -> Response:
        record = store.load(run_id)
        name = re.sub(r"[^A-Za-z0-9-]", "_", record.id)
        return HTMLResponse(to_html(record), headers={"Content-Disposition": f'attachment; filename="run-{name}.html"'})

    run = "/api/runs/{run_id}"
    routes = [
        _route("GET", "/", home),
        _route("GET", "/api/choices", debugger.choices),
        _route("GET", "/api/compare", debugger.comparison, forms.Comparing),
        _route("GET", "/api/runs", debugger.runs, forms.Listing),
        _route("POST", "/api/runs", debugger.ask, forms.Asking),
        _route("GET", run, debugger.run),
        _route("DELETE", run, debugger.delete),
        _route("GET", f"{run}/footage", debugger.footage),
        _route("GET", f"{run}/video", video),
        _route("GET", f"{run}/frame", frame, forms.Framing),
        _route("GET", f"{run}/boxes", debugger.boxes, forms.Boxing),
        _route("GET", f"{run}/export", export),
        _route("POST", f"{run}/step", debugger.step),
        _route("POST", f"{run}/finish", debugger.finish, forms.Breaking),
        _route("POST", f"{run}/pause", debugger.pause),
        _route("POST", f"{run}/edit", debugger.edit, forms.Editing),
        _route("POST", f"{run}/add", debugger.add, forms.Adding),
        _route("POST", f"{run}/remove", debugger.remove, forms.Removing),
        _route("POST", f"{run}/fork", debugger.fork, forms.Forking),
        _route("POST", f"{run}/exemplar", debugger.save_exemplar),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={Exception: _crashed}), token)


def _route(
    method: str, path: str, answer: Callable[..., Json | Response], form: type[forms.Form] | None = None
) -> Route:
    """`answer` is called in a thread, with the path's run id and the filled `form`."""

    async def endpoint(request: Request) -> Response:
        try:
            given = {"form": forms.filled(form, await _values(request))} if form else {}
            result = await run_in_threadpool(answer, **request.path_params, **given)
        except LtrError as error:
            return PlainTextResponse(str(error).encode(errors="replace"), 400 if isinstance(error, InputError) else 503)
        # The standard library's JSON, escaped to ASCII, also carries file names that are not Unicode.
        return result if isinstance(result, Response) else Response(json.dumps(result), media_type="application/json")

    return Route(path, endpoint, methods=[method])


def _crashed(request: Request, error: Exception) -> Response:
    """An unexpected error's own text could hold a key."""
    return PlainTextResponse(f"The request stopped on a {type(error).__name__}. The terminal has the details.", 500)


async def _values(request: Request) -> Any:
    if request.method != "POST":
        return {name: value for name, value in request.query_params.items() if name != "token"}
    try:
        return json.loads(await request.body() or "{}")
    except (ValueError, RecursionError):
        raise InputError("The request's body is not JSON.") from None
