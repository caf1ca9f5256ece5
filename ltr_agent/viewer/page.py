"""The front end as one HTML document, under a policy that lets nothing else run or load."""

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import jinja2

from ltr_agent.viewer.view import Json

STYLES = ("theme.css", "layout.css", "run.css")
# They share one scope, in this order, so that the export needs no bundler.
SCRIPTS = (
    "elements.js", "words.js", "source.js", "player.js", "timeline.js", "tree.js", "calls.js",
    "grounds.js", "inspector.js", "header.js", "dialogs.js", "comparison.js", "sidebar.js", "app.js",
)  # fmt: skip


class Page(NamedTuple):
    html: str
    policy: str


def page(title: str, data: Json, *, live: bool) -> Page:
    """`data` is handed to the scripts. Only a live page may make requests, and only to its own server."""
    style, script = _joined(STYLES), f'"use strict";\n(() => {{\n{_joined(SCRIPTS)}}})();'
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        + ("img-src 'self' data:; media-src 'self'; connect-src 'self'; " if live else "img-src data:; ")
        + "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no "<" in it, no text of the run can end the element that holds it.
    embedded = json.dumps(data | {"live": live}, separators=(",", ":")).replace("<", "\\u003c")
    template = jinja2.Template(_joined(("page.html",)), autoescape=True, undefined=jinja2.StrictUndefined)
    return Page(template.render(title=title, policy=policy, style=style, script=script, data=embedded), policy)


@cache
def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((files(__package__) / "assets" / name).read_text("utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
