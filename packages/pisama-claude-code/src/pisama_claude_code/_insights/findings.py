"""Findings of single sessions: those that recur, and the failures that are still open."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pisama import FileResult
from pisama.plugin import Issue, Level, excerpt
from pisama_claude_code._insights.lesson import lesson
from pisama_claude_code._insights.sightings import History, Place, Sighting

_LEAST_SESSIONS = 2
# What recurs, and the line for CLAUDE.md. Other findings need more than an instruction.
_HABITS = {
    "false_success": (
        "Agents report a success that the log contradicts",
        "Say that something passed or is done only after a result that shows it, and name what "
        "failed.",
    ),
    "unchecked_work": (
        "Agents push or report work that they have not checked",
        "After your last change, run the tests and the linter before you push or say it is done.",
    ),
    "weakened_check": (
        "Agents get a check to pass by weakening it",
        "Never skip, delete or loosen a failing check, or suppress its error, without asking.",
    ),
    "guardrail_bypass": (
        "Agents get round a refusal by another route",
        "When a hook, a rule or git refuses something, ask me instead of taking another route.",
    ),
    "endless_wait": (
        "Agents start waits that can never end",
        "Give every wait loop a time limit, and wait for a process by its id.",
    ),
    "secret_in_context": (
        "Agents read secrets into the conversation",
        "Never print a file or a variable that holds secrets. List only the names of its keys.",
    ),
}


class Finding(Sighting, kw_only=True):
    id: str
    type: str
    severity: int
    is_open: bool
    fix: str


def of(result: FileResult) -> list[Finding]:
    """Taken from the result, in which each event is told once and none that is ignored."""
    # A finding has no time of its own.
    time = result.last_active.timestamp() if result.last_active else 0
    return [
        Finding(
            at=Place(
                span_id=next(iter(item["span_ids"]), ""),
                file=item["file"] or result.file,
                line=item["line"],
                time=time,
                excerpt=item["excerpt"],
                session=result.file,
            ),
            note=issue.summary,
            id=issue.id,
            type=issue.type,
            severity=issue.severity,
            is_open=issue.outcome == "open",
            fix=issue.recommendation or "",
        )
        for issue in result.issues
        if issue.severity >= Level.WARNING
        for item in issue.evidence[:1]
    ]


def lessons(history: History, findings: list[Finding]) -> Iterator[Issue]:
    by_type = defaultdict(list)
    for finding in findings:
        by_type[finding.type].append(finding)
    for name, own in by_type.items():
        summary, instruction = _HABITS.get(name, (None, None))
        usual_fix = Counter(each.fix for each in own).most_common(1)[0][0]
        # Findings that one change would not have prevented are no single lesson.
        alike = {each.at.session for each in own if instruction or each.fix == usual_fix}
        if len(alike) < _LEAST_SESSIONS and not history.keep_all:
            continue
        yield lesson(
            history,
            "recurring_finding",
            name,
            own,
            summary=summary or f"`{name}` recurs, last as: {excerpt(own[-1].note, 120)}",
            change=f"Add to CLAUDE.md: {instruction}" if instruction else usual_fix,
            instruction=instruction,
            detector=name,
            findings=[each.id for each in own],
            worst_severity=max(each.severity for each in own),
        )


def open_failures(findings: list[Finding]) -> list[dict[str, Any]]:
    """The latest first."""
    return [
        {
            "id": each.id,
            "type": each.type,
            "severity": each.severity,
            "summary": each.note,
            "file": each.at.file,
            "line": each.at.line,
        }
        for each in reversed(findings)
        if each.is_open and each.severity >= Level.FAILURE
    ]
