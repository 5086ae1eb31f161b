"""The one place where a lesson is built, and where lessons are ranked."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pisama.plugin import Evidence, Issue, Level, mask
from pisama_claude_code._insights.sightings import History, Place, Sighting, digest

_CAUSE_LENGTH = 7
"""So much of an id names the cause. The rest tells projects apart."""
_ID_LENGTH = 10
_MOST_WORDS = 8
_PLAIN_CODE = re.compile(r"[\w./~$*-][\w .,/:=+*~$'\"()\[\]{}|&?%^-]{0,79}", re.ASCII)

# To rank, time and recurrence are weighed against dollars. No report shows these weights.
_USD_AN_HOUR = 10
_USD_A_SESSION = 2
_USD_A_WARNING, _USD_A_FAILURE = 5, 8
_USD_IF_IN_EVERY_SESSION = 100
_MEASURED_IN_FULL = ("stall", "idle_cache", "large_context")
"""These do no harm beyond their time and dollars. A mistake also leads the agent astray."""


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
    evidence = [_cite(each.at, each.note, **_figures(each)) for each in sightings]
    return Issue(
        id=digest(f"{kind} {cause}", _CAUSE_LENGTH) + _project_part(history.name),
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


def cause_of(lesson_id: str) -> str:
    """The part of an id that stays when a project is renamed."""
    return lesson_id[:_CAUSE_LENGTH]


def is_of_project(lesson_id: str, name: str) -> bool:
    return lesson_id[_CAUSE_LENGTH:] == _project_part(name)


def _project_part(name: str) -> str:
    return digest(name.lower(), _ID_LENGTH - _CAUSE_LENGTH)


def sessions_of(issue: Issue) -> set[str]:
    """The files of the sessions in which a lesson occurs."""
    return {item["data"]["session"] for item in issue.evidence[: issue.details["occurrences"]]}


def sentence(template: str, *code: str) -> str | None:
    """A fixed sentence with a code span for each `{}`; None if a log's text is unfit for one."""
    if not all(map(is_plain_code, code)):
        return None
    return template.format(*(f"`{text}`" for text in code))


def is_plain_code(text: str) -> bool:
    """A short command or path that cannot end its span, hide text or import a file."""
    is_short = len(text.split()) <= _MOST_WORDS and text == text.strip()
    return is_short and bool(_PLAIN_CODE.fullmatch(text)) and mask(text) == text


def ranked(lessons: Iterable[Issue]) -> list[Issue]:
    return sorted(lessons, key=lambda each: (-_gain(each), each.id))


def _gain(issue: Issue) -> float:
    """A mistake that is cheap but in most sessions comes near the top."""
    details = issue.details
    measured: float = details["usd"] + details["seconds"] / 3600 * _USD_AN_HOUR
    if issue.type in _MEASURED_IN_FULL:
        return measured
    sessions: int = details["sessions"]
    share: float = sessions / (details["of_sessions"] + 5)  # Two of two prove less than 50 of 50.
    each = _USD_A_SESSION
    if severity := details.get("worst_severity"):
        each = _USD_A_FAILURE if severity >= Level.FAILURE else _USD_A_WARNING
    return measured + sessions * each + share**2 * _USD_IF_IN_EVERY_SESSION


def _figures(sighting: Sighting) -> dict[str, object]:
    measured = {"seconds": round(sighting.seconds, 3), "usd": round(sighting.usd, 6)}
    return {name: value for name, value in measured.items() if value} | sighting.figures()


def _cite(at: Place, note: str, **figures: object) -> Evidence:
    return {
        "description": note,
        "span_ids": [at.span_id],
        "data": {
            "session": at.session,
            "time": at.moment and at.moment.isoformat(),
            **figures,
        },
        "start_index": None,
        "end_index": None,
        "file": at.file,
        "line": at.line,
        "step": None,
        "excerpt": at.excerpt,
    }
