"""What `pisama-cc insights` prints."""

import json
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pisama.plugin import Issue, excerpt
from pisama.plugin.commands import Project, Screen, bound, compact, count, duration
from pisama_claude_code._insights.lesson import cause_of
from pisama_claude_code._locate import session_id

SCHEMA_VERSION = 1
_FEW = 3
_LABEL = 18
_LEAST_SECONDS, _LEAST_USD = 60, 0.01


def print_json(projects: list[Project]) -> None:
    entries = [
        {
            "name": project.name,
            "folders": project.folders,
            "sessions": len(project.files),
            "stats": project.stats,
            "lessons": [vars(lesson) for lesson in project.lessons],
            **project.details,
        }
        for project in projects
    ]
    print(json.dumps({"schema_version": SCHEMA_VERSION, "projects": entries}))


def print_screen(projects: list[Project], top: int) -> None:
    """A project with nothing to tell gets one line, unless it is the only one."""
    screen = Screen()
    names = [project.name for project in projects]
    told = [each for each in projects if len(projects) == 1 or _has_news(each)]
    for project in told:
        _print(screen, _heading(project, is_ambiguous=names.count(project.name) > 1), "bold")
        for line in _body(project, top, screen.width):
            _print(screen, line)
        print()
    if quiet := [project for project in projects if not _has_news(project) and len(projects) > 1]:
        _print(screen, "No lessons and no open failures", "bold")
        for project in quiet:
            _print(screen, f"  {_heading(project, is_ambiguous=names.count(project.name) > 1)}")
        print()
    lessons = [lesson for project in projects for lesson in project.lessons[:top]]
    if lessons:
        _print(
            screen, "Dollars are list prices. For the proof: pisama-cc show SESSION:LINE, or an ID"
        )
    if any(lesson.details["instruction"] for lesson in lessons):
        _print(screen, "To put a lesson into CLAUDE.md, add its --apply ID to this command")


def _has_news(project: Project) -> bool:
    return bool(project.lessons) or any(
        project.details[key] for key in ("applied", "gone", "open_failures")
    )


def _heading(project: Project, *, is_ambiguous: bool) -> str:
    details, folders = project.details, project.folders
    days = dict.fromkeys(_day(details[key]) for key in ("first_active", "last_active"))
    parts = [
        count(len(project.files), "session")
        + (f" in {len(folders)} folders" if len(folders) > 1 else ""),
        " to ".join(days),
        _dollars(**project.stats["cost"]),
    ]
    name = f"{project.name} ({folders[0]})" if is_ambiguous else project.name
    return f"{name}: {', '.join(filter(None, parts))}"


def _body(project: Project, top: int, width: int) -> Iterator[str]:
    details = project.details
    applied = {cause_of(each["id"]) for each in details["applied"]}
    yield ""
    for number, lesson in enumerate(project.lessons[:top], 1):
        yield from _lesson(number, lesson, is_applied=cause_of(lesson.id) in applied)
    if len(project.lessons) > top:
        yield f"   and {len(project.lessons) - top} more: --top {len(project.lessons)}"
    if not project.lessons:
        yield "No lessons: no mistake recurs, and no stall or spend stands out."
    rest = [
        *map(_applied, details["applied"]),
        *(_gone(each, len(project.files)) for each in details["gone"][:_FEW]),
        *_open_failures(details["open_failures"], width),
        *_dearest(details["dearest_sessions"], width),
        *_subagents(details["subagents"], width),
    ]
    yield from ["", *rest] if rest else []


def _lesson(number: int, lesson: Issue, *, is_applied: bool) -> Iterator[str]:
    details = lesson.details
    yield f"{number}. {'New: ' if details.get('trend') == 'new' else ''}{lesson.summary}"
    figures = [_share(details)]
    if details["seconds"] >= _LEAST_SECONDS:
        figures.append(duration(details["seconds"]))
    if details["usd"] >= _LEAST_USD:
        beyond = f" beyond {details['beyond']}" if "beyond" in details else ""
        figures.append(_dollars(details["usd"]) + beyond)
    seen = f"last seen {_day(details['last_seen'])}" if details["last_seen"] else "seen"
    yield f"   {', '.join(figures)}; {seen} at {_latest_place(lesson)}"
    offer = "applied" if is_applied else f"--apply {lesson.id}"
    yield f"   > {lesson.recommendation}" + (f" [{offer}]" if details["instruction"] else "")


def _latest_place(lesson: Issue) -> str:
    item = lesson.evidence[lesson.details["occurrences"] - 1]
    file = item["file"] or ""
    is_main_file = file == item["data"]["session"]
    return f"{_short(file) if is_main_file else file}:{item['line']}"


def _applied(entry: dict[str, Any]) -> str:
    after = entry["after"]
    then = f"then {after['sessions']} of {after['of_sessions']}"
    since = then if after["of_sessions"] else "and no session since"
    when = f"Applied {_day(entry['applied'])} ({entry['id']})"
    return f"{when}: {_share(entry['before'])}, {since}. {entry['instruction']}"


def _gone(entry: dict[str, Any], sessions: int) -> str:
    return (
        f"Gone: {entry['summary']}. {_share(entry)} in the period before, then 0 of {sessions}; "
        f"last seen {_day(entry['last_seen'])}"
    )


def _open_failures(failures: list[dict[str, Any]], width: int) -> Iterator[str]:
    label = count(len(failures), "open failure")
    rows = [(f"{each['id']}  ", each["summary"]) for each in failures[:2]]
    return _labelled(label, rows, width)


def _dearest(sessions: list[dict[str, Any]], width: int) -> Iterator[str]:
    sessions = [each for each in sessions[:_FEW] if _figure(each)]
    prices = [_figure(each) for each in sessions]
    rows = [
        (f"{_short(each['file'])}  {price:>{max(map(len, prices))}}  ", each["title"])
        for price, each in zip(prices, sessions, strict=True)
    ]
    return _labelled("Dearest sessions", rows, width)


def _subagents(types: list[dict[str, Any]], width: int) -> Iterator[str]:
    """The dearest type, and of the others the one that failed most."""
    rows = []
    for each in [*types[:1], *sorted(types[1:], key=lambda each: -each["failed"])[:1]]:
        tokens = each["tokens"] and bound(compact(each["tokens"]), complete=each["complete"])
        cost = _figure(each) or (tokens and f"{tokens} tokens")
        facts = [count(each["runs"], "run"), f"{each['failed']} failed", cost]
        rows.append(f"{each['type']}: {', '.join(filter(None, facts))}")
    if len(types) > len(rows):
        rows[-1] += f"; {len(types) - len(rows)} more in --json"
    return _labelled("Sub-agents", [(row, "") for row in rows], width)


def _labelled(label: str, rows: list[tuple[str, str]], width: int) -> Iterator[str]:
    """Each row is a start, and a text that is cut to fit."""
    for number, (start, text) in enumerate(rows):
        room = max(width - _LABEL - len(start), 20)
        yield f"{'' if number else label:{_LABEL}}{start}{excerpt(text, room)}"


def _figure(cost: dict[str, Any]) -> str:
    usd = cost["usd"]
    return bound(f"${usd:,.2f}", complete=cost["complete"]) if usd >= _LEAST_USD else ""


def _share(counts: dict[str, Any]) -> str:
    return f"{counts['sessions']:,} of {count(counts['of_sessions'], 'session')}"


def _dollars(usd: float, complete: bool = True) -> str:
    if usd < _LEAST_USD:
        return "" if complete else "cost unknown"
    return f"{'' if complete else 'at least '}${usd:,.2f}"


def _day(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d}" if time else ""


def _short(file: str) -> str:
    return session_id(Path(file))[:8]


def _print(screen: Screen, line: str, style: str = "") -> None:
    """Lines are wrapped only on a terminal, so that `grep` finds what they say."""
    line = line.replace("\n", " ")
    indent = line[: len(line) - len(line.lstrip())]
    hanging = " " * (5 if line.startswith("   >") else 3)
    is_wrapped = sys.stdout.isatty() and len(line) > screen.width
    first, *rest = screen.wrapped(line.lstrip(), hanging) if is_wrapped else [line.lstrip()]
    screen.line((indent + first, style))
    for row in rest:
        screen.line((hanging + row, style))
