"""Writes the page: its styles and scripts, a summary for readers without scripts, and the data."""

import base64
import hashlib
import json
from collections.abc import Iterable
from importlib import resources
from typing import Any, TextIO

import jinja2
import msgspec
from markupsafe import Markup

from pisama._reports.wording import printable

_STYLES = ("base", "overview", "run", "timeline", "transcript")
_SCRIPTS = (
    *("dom", "words", "data", "routes", "prose", "diff", "table"),
    *("step", "transcript", "proof", "issues", "scale", "timeline", "agents", "run"),
    *("spend", "lessons", "search", "list", "overview", "app"),
)
"""They are joined into one, and share its scope."""


def embed(data: Any) -> str:
    """JSON that can neither end the element that holds it, nor turn the text round it."""
    return msgspec.json.encode(_printable(data)).decode().replace("<", "\\u003c")


def write(
    stream: TextIO,
    *,
    summary: dict[str, Any],
    rows: Iterable[str],
    details: Iterable[tuple[str, str]],
    transcripts: Iterable[tuple[str, str]],
    first_runs: list[tuple[str, str]],
) -> None:
    """Rows and details are what `embed` gave, and transcripts are Base64."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["allowed"] = _allowed
    embedded = embed(summary)
    stream.writelines(
        environment.get_template("page.html").generate(
            styles=_joined("styles", _STYLES, "css"),
            theme=_joined("scripts", ["theme"], "js"),
            scripts=Markup('"use strict";\n') + _joined("scripts", _SCRIPTS, "js"),
            summary=json.loads(embedded),
            first_runs=[json.loads(row) | json.loads(detail) for row, detail in first_runs],
            embedded_summary=embedded,
            rows=rows,
            details=details,
            transcripts=transcripts,
        )
    )


def _printable(data: Any) -> Any:
    if isinstance(data, dict):
        return {_printable(key): _printable(item) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        return list(map(_printable, data))
    return printable(data) if isinstance(data, str) else data


def _joined(folder: str, names: Iterable[str], suffix: str) -> Markup:
    files = resources.files(__package__) / "templates" / folder
    return Markup("\n".join((files / f"{name}.{suffix}").read_text("utf-8") for name in names))


def _allowed(source: str) -> Markup:
    """How a Content Security Policy names the one script or style that it lets run."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'")
