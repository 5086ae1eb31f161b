"""What is kept of a session once its trace is gone."""

import os
from dataclasses import dataclass
from datetime import datetime, timezone
from hashlib import blake2b

import msgspec

from pisama.plugin import Span, Trace, describe, excerpt
from pisama.plugin.commands import is_random_id


class Place(msgspec.Struct, array_like=True, gc=False):
    """A record of a log."""

    span_id: str
    file: str
    """Empty for the session's own file, else relative to it, until `History` has made it whole."""
    line: int | None
    time: float
    """Seconds since 1970; 0 in a log without times."""
    excerpt: str
    session: str = ""
    """The file of its session. It is set when the notes are read."""

    @property
    def moment(self) -> datetime | None:
        return datetime.fromtimestamp(self.time, timezone.utc) if self.time else None

    @property
    def scope(self) -> str:
        """Empty if another session can be known to hold the same record. Else its own session."""
        return "" if is_random_id(self.span_id) else self.session


class Sighting(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One time that something happened. A kind of lesson adds fields, with all text masked."""

    at: Place
    seconds: float = 0
    usd: float = 0
    """Like `seconds`, measured, and to be recomputed from the cited lines."""
    note: str = ""
    """What the record shows, for the evidence."""

    @property
    def identity(self) -> object:
        """The same in a fork or a copy of its session. Extend it if one span gives several."""
        return self.at.span_id, self.at.time, self.at.excerpt

    def figures(self) -> dict[str, object]:
        """More for the `data` of its evidence: whatever a reader needs to check the sum."""
        return {}


def place(trace: Trace, span: Span, quote: str | None = None, *, result: bool = False) -> Place:
    """A span's own record or, with `result`, that of its result. The quotation is masked."""
    if quote is None:
        quote = span.output_text if result else describe(span)
    is_own = not span.file or span.file == trace.file
    return Place(
        span_id=span.span_id,
        file="" if is_own else os.path.relpath(span.file or "", os.path.dirname(trace.file or "")),
        line=(result and span.result_line) or span.line,
        time=span.start_time.timestamp(),
        excerpt=excerpt(quote, 160),
    )


@dataclass(slots=True, eq=False)
class Session:
    file: str
    folder: str
    """Where it was started."""
    title: str
    first_active: datetime | None
    last_active: datetime | None
    usd: float


@dataclass
class History:
    """The sessions of one project in one period, the earliest first."""

    name: str
    """Ids rest on it. It is the main folder where an older project has the same name."""
    folders: list[str]
    sessions: list[Session]
    keep_all: bool = False
    """Make a lesson of every cause, however rare: it is only looked up, and never shown."""


def digest(text: str, length: int) -> str:
    return blake2b(text.encode(errors="replace")).hexdigest()[:length]
