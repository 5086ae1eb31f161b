"""The same mistake, or the same refusal, across sessions.

`taking` finds in each session why calls failed (`shell`, `tools`, `refusals`) and what worked next
(`fixes`). `grouping` joins them by cause across a project, and `advice` words each lesson.
"""

from collections.abc import Iterator

from pisama.plugin import Issue, Trace
from pisama_claude_code._insights.lesson import lesson
from pisama_claude_code._insights.mistakes.advice import advice_on
from pisama_claude_code._insights.mistakes.grouping import Group, every_cause, recurring
from pisama_claude_code._insights.mistakes.model import REFUSALS, Kind, Mistake
from pisama_claude_code._insights.sightings import History

__all__ = ["Mistake", "lessons", "take"]

_FIXES_CITED = 3
_BASIS = (
    "Each failed call's share of the request that made it, and the time until its result, "
    "at most its timeout."
)


def take(trace: Trace) -> list[Mistake]:
    # On use: a run that finds every session in the cache needs no shell parser.
    from pisama_claude_code._insights.mistakes.taking import mistakes_in

    return mistakes_in(trace)


def lessons(history: History, sightings: list[Mistake]) -> Iterator[Issue]:
    of_sessions = len(history.sessions)
    for group in every_cause(sightings) if history.keep_all else recurring(sightings, of_sessions):
        advice, has_fix = advice_on(group)
        fixes = group.fixes if has_fix else []
        count = f" That worked next in {len(fixes)} of these sessions." if fixes else ""
        yield lesson(
            history,
            _type_of(group),
            f"{group.kind.value} {group.key}",
            group.mistakes,
            summary=advice.summary,
            change=advice.change + count,
            instruction=advice.instruction,
            proof=[(fix.at, "what worked next") for fix in fixes[:_FIXES_CITED]],
            confidence=0.75 if group.kind is Kind.OTHER and not fixes else 0.9,
            basis=_BASIS,
            cause_kind=group.kind.value,
            error="".join(group.commonest("error")[:1]),
            fix={"text": fixes[0].text, "sessions": len(fixes)} if fixes else None,
        )


def _type_of(group: Group) -> str:
    if group.kind in REFUSALS:
        return "repeated_refusal"
    return "cwd_drift" if group.kind is Kind.DRIFT else "repeated_mistake"
