"""The one place where a lesson is built, and where lessons are ranked."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pisama.plugin import Evidence, Issue, Level, mask
from pisama_claude_code._insights.sightings import History, Place, Sighting, digest

CAUSE_LENGTH = 7
"""So much of an id names the cause. The rest tells projects apart."""
_ID_LENGTH = 10
_PLAIN_CODE = re.compile(r"[\w./~$*-][\w .,/:=+*~$'\"()\[\]{}|&?%^-]{0,79}", re.ASCII)

# To rank, time and recurrence are weighed against dollars. No report shows these weights.
_USD_AN_HOUR = 20
_USD_A_SESSION = 1
_USD_IF_IN_EVERY_SESSION = 100


def lesson(
    history: History,
    kind: str,
    cause: str,
    sightings: Sequence[Sighting],
    *,
    summary: str,
    change: str,
    instruction: str | None = None,
    proof: Iterable[tuple[Place, str]] = (),
    confidence: float = 0.9,
    **details: Any,
) -> Issue:
    """A lesson from every sighting of one cause.

    The id rests on `kind` and `cause`, so neither may hold a count or a folder of logs. `summary`
    says what happens, without the sessions, time and dollars, which are added up here. `change`
    is the one thing to do, and `instruction`, from `sentence`, is the line for CLAUDE.md. `proof`
    cites more records, such as the call that worked next.
    """
    sightings = sorted(sightings, key=lambda each: each.at.time)
    times = [moment.isoformat() for each in sightings if (moment := each.at.moment)]
    evidence = [_cite(each.at, each.note, each.seconds, each.usd) for each in sightings]
    project = digest(history.name.lower(), _ID_LENGTH - CAUSE_LENGTH)
    return Issue(
        id=digest(f"{kind} {cause}", CAUSE_LENGTH) + project,
        type=kind,
        summary=mask(summary),
        severity=Level.WARNING,
        confidence=confidence,
        evidence=evidence + [_cite(at, note) for at, note in proof],
        recommendation=mask(change),
        details={
            "sessions": len({each.at.session for each in sightings}),
            "of_sessions": len(history.sessions),
            "occurrences": len(sightings),
            "first_seen": times[0] if times else None,
            "last_seen": times[-1] if times else None,
            "seconds": round(sum(each.seconds for each in sightings), 3),
            "usd": round(sum(each.usd for each in sightings), 6),
            "instruction": instruction,
            **details,
        },
    )


def sentence(template: str, *code: str) -> str | None:
    """A fixed sentence with a code span for each `{}`; None if a log's text is unfit for one."""
    if not all(map(is_plain_code, code)):
        return None
    return template.format(*(f"`{text}`" for text in code))


def is_plain_code(text: str) -> bool:
    """A short command or path that cannot end its span, hide text or import a file."""
    return bool(_PLAIN_CODE.fullmatch(text)) and text == text.strip() and mask(text) == text


def ranked(lessons: Iterable[Issue]) -> list[Issue]:
    return sorted(lessons, key=lambda each: (-_gain(each), each.id))


def _gain(issue: Issue) -> float:
    """A mistake that is cheap but in most sessions comes near the top."""
    details = issue.details
    share = details["sessions"] / details["of_sessions"]
    recurrence = details["sessions"] * _USD_A_SESSION + share * _USD_IF_IN_EVERY_SESSION
    return float(details["usd"] + details["seconds"] / 3600 * _USD_AN_HOUR + recurrence)


def _cite(at: Place, note: str, seconds: float = 0, usd: float = 0) -> Evidence:
    figures = {"seconds": round(seconds, 3), "usd": round(usd, 6)}
    return {
        "description": note,
        "span_ids": [at.span_id],
        "data": {
            "session": at.session,
            "time": at.moment and at.moment.isoformat(),
            **{name: value for name, value in figures.items() if value},
        },
        "start_index": None,
        "end_index": None,
        "file": at.file,
        "line": at.line,
        "step": None,
        "excerpt": at.excerpt,
    }
