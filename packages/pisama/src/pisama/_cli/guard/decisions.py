"""`pisama guard log` and `allow`: what the guard stopped, and the user's say on it."""

import time
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pisama._cli.options import Json, stop

if TYPE_CHECKING:
    from pisama._live.record import Entry

SCHEMA_VERSION = 1
_SHOWN_BY_DEFAULT = 20
_SHOWN_CHARACTERS = 400
_IN_WORDS = {"refuse": "refused", "ask": "asked about", "send_back": "sent back"}


def log(
    as_json: Json = False,
    here: Annotated[bool, typer.Option("--here", help="Only this project's entries.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only the latest N. Default: 20, in JSON all."),
    ] = None,
) -> None:
    """Show what the guard refused, asked about or sent back."""
    import json

    from pisama._live.record import RecordError, entries

    try:
        found = entries("." if here else None)
    except RecordError as error:
        stop(error)
    shown = found[-(limit or (len(found) if as_json else _SHOWN_BY_DEFAULT)) :]
    if as_json:
        listed = list(map(_as_json, shown))
        print(json.dumps({"schema_version": SCHEMA_VERSION, "entries": listed}, indent=2))
        return
    if not found:
        where = " in this project" if here else ""
        print(f"The guard has refused, asked about and sent back nothing{where}.")
    for entry in shown:
        print(_as_text(entry), end="\n\n")
    if len(shown) < len(found):
        print(f"These are the latest {len(shown):,} of {len(found):,}; --limit shows more.")
    if any(entry.verdict == "refuse" for entry in shown):
        print("`pisama guard allow ID` lets a refused call through once.")


def allow(
    entry_id: Annotated[str, typer.Argument(metavar="ID", help="From `pisama guard log`.")],
) -> None:
    """Let one refused call through once."""
    from pisama._live import record
    from pisama._reports.wording import printable

    try:
        entry = record.allow(entry_id)
    except record.RecordError as error:
        stop(error)
    place, minutes = entry.cwd or entry.project, record.ALLOWANCE_MINUTES
    print(printable(f"Allowed once, in {place}, within {minutes} minutes:"))
    print(printable(f"  {entry.tool}: {entry.call}"))
    print("Ask the agent to make exactly this call again.")


def _as_json(entry: "Entry") -> dict[str, Any]:
    import msgspec

    times = {name: _iso(getattr(entry, name)) for name in ("time", "allowed_until", "used_at")}
    return msgspec.structs.asdict(entry) | times


def _iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")


def _as_text(entry: "Entry") -> str:
    from pisama._reports.wording import printable

    verdict = _IN_WORDS.get(entry.verdict, entry.verdict)
    is_long = len(entry.call) > _SHOWN_CHARACTERS
    lines = [
        f"{entry.id}  {_local(entry.time)}  {verdict}  {entry.host}  {entry.cwd or entry.project}",
        f"  {entry.tool or 'Reply'}: {entry.call[:_SHOWN_CHARACTERS]}{'…' * is_long}",
        f"  {', '.join(entry.detectors) or 'Why'}: {entry.reason}",
    ]
    if entry.used_at:
        lines.append(f"  You allowed it, and it went through at {_local(entry.used_at)}.")
    elif entry.allowed_until:
        state = "holds until" if entry.allowed_until > time.time() else "expired unused at"
        lines.append(f"  Your allowance {state} {_local(entry.allowed_until)}.")
    return "\n".join(map(printable, lines))


def _local(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
