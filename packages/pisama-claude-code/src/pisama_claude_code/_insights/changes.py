"""What has changed: since a lesson was applied, and against the period before.

`everything` holds the lessons of both periods together, however small, so that one sighting is
enough to keep a lesson from being called new or gone.
"""

from typing import Any

from pisama.plugin import Issue, excerpt
from pisama.plugin.commands import warn
from pisama_claude_code._insights.instructions import Applied, Instructions, InstructionsError
from pisama_claude_code._insights.lesson import cause_of, is_of_project, sessions_of
from pisama_claude_code._insights.sightings import Session
from pisama_claude_code._projects.git import Checkouts


def applied_in(name: str, folders: list[str], checkouts: Checkouts) -> list[Applied]:
    folder = checkouts.of(folders)
    try:
        applied = Instructions(folder or checkouts.working).applied()
    except InstructionsError as error:
        warn(str(error))
        return []
    return [each for each in applied if folder or is_of_project(each.id, name)]


def effect(applied: Applied, everything: list[Issue], sessions: list[Session]) -> dict[str, Any]:
    """A session that had begun by then did not read the new line."""
    later = {
        each.file for each in sessions if each.first_active and each.first_active > applied.time
    }
    same = (lesson for lesson in everything if cause_of(lesson.id) == cause_of(applied.id))
    seen = {file for lesson in same for file in sessions_of(lesson)}
    return {
        "id": applied.id,
        "instruction": excerpt(applied.sentence, 400),
        "applied": applied.time.isoformat(),
        "before": {"sessions": applied.sessions, "of_sessions": applied.of_sessions},
        "after": {"sessions": len(seen & later), "of_sessions": len(later)},
    }


def compare(
    lessons: list[Issue], earlier: list[Issue], everything: list[Issue], sessions: list[Session]
) -> list[dict[str, Any]]:
    """Mark the lessons that are new, and give those that are gone."""
    current = {session.file for session in sessions}
    seen = {lesson.id: sessions_of(lesson) for lesson in everything}
    for lesson in lessons:
        if lesson.id in seen and seen[lesson.id] <= current:
            lesson.details["trend"] = "new"
    return [
        {
            "id": lesson.id,
            "type": lesson.type,
            "summary": lesson.summary,
            **{key: lesson.details[key] for key in ("sessions", "of_sessions", "last_seen")},
        }
        for lesson in earlier
        if lesson.id in seen and seen[lesson.id].isdisjoint(current)
    ]
