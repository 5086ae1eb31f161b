"""Results, issues and projects as the data that the page's scripts read."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pisama._engine.job import FileResult
from pisama._engine.projects import Project
from pisama._model import Evidence, Issue, Level
from pisama._model.times import parse_time
from pisama._reports import wording
from pisama._reports.costs import Cost, cost_of_waste
from pisama._reports.html.shapes import Citation, RunView
from pisama._reports.html.view import file_name

_GENERATED = re.compile(r"[\da-f]{12}")

Data = dict[str, Any]
RunIds = Mapping[str, str]
"""The id of the run that each file belongs to."""


def row(result: FileResult, view: RunView | None, run_id: str) -> Data:
    """What the list of runs shows and searches."""
    level, headline = _verdict(result)
    file, cost = file_name(result.file), result.stats.get("cost", {"usd": 0, "complete": False})
    return {
        "id": run_id,
        "title": result.title or _untitled(result, view, file),
        "file": file,
        "format": result.format,
        "start": _milliseconds(result.first_active),
        "end": _milliseconds(result.last_active),
        "level": level,
        "headline": headline,
        "usd": cost["usd"],
        "complete": cost["complete"],
        "cost": cost_text(result.stats),
        "spend": _own_spend(result, view),
        "calls": result.stats["tool_calls"],
        "agents": wording.agent_count(result),
        "error": result.error and result.error["message"],
        "findings": [_finding(issue) | _waste(issue, result, view) for issue in result.issues],
        "keywords": " ".join([*view.prompts, *view.agents]) if view else "",
    }


def detail(result: FileResult, view: RunView | None, runs: RunIds) -> Data:
    """What the page of one run shows, beside its row and its transcript."""
    return {
        "facts": wording.facts(result),
        "warnings": result.warnings,
        "silenced": len(result.silenced),
        "elsewhere": [
            each | {"file": file_name(each["file"])} for each in result.reported_elsewhere
        ],
        "issues": [_issue(issue, result, view, runs) for issue in result.issues],
    }


def project(found: Project, runs: RunIds) -> Data:
    return {
        "name": found.name,
        "folders": list(map(file_name, found.folders)),
        "runs": [runs[file] for file in map(file_name, found.files) if file in runs],
        "usd": found.stats.get("cost", {}).get("usd", 0),
        "cost": cost_text(found.stats),
        "lessons": [_lesson(lesson, runs) for lesson in found.lessons],
        "applied": found.details.get("applied", []),
        "gone": found.details.get("gone", []),
        "subagents": found.details.get("subagents", []),
    }


def cost_text(stats: Data) -> str:
    """Nothing is said of a run that counts no tokens."""
    return str(Cost(**stats["cost"])) if "cost" in stats and any(stats["usage"].values()) else ""


def _verdict(result: FileResult) -> tuple[str, str]:
    level, headline = wording.verdict(result)
    if result.error:
        return "error", headline
    if result.issues and result.issues[0].severity < Level.WARNING:
        return "advice", wording.count(len(result.issues), "piece") + " of advice"
    return ("unjudged" if level == "advice" else level), headline


def _untitled(result: FileResult, view: RunView | None, file: str) -> str:
    """Names that a person chose, for the run or its file. Without one, the first prompt."""
    name = "/".join(file.replace("\\", "/").split("/")[-2:])
    if view and view.prompts and _GENERATED.search(name):
        return view.prompts[0]
    is_a_name = result.trace_id and not _GENERATED.search(result.trace_id)
    return f"{result.trace_id} · {name}" if is_a_name else name


def _own_spend(result: FileResult, view: RunView | None) -> dict[str, float]:
    """By day. What a fork repeats of its original comes first in it, and is not spent again."""
    left, own = result._share.usd or 0, {}
    for day, usd in sorted(view.usd_by_day.items(), reverse=True) if view else ():
        if (part := min(usd, left)) > 0:
            own[day], left = round(part, 4), left - part
    return own


def _finding(issue: Issue) -> Data:
    return {
        "id": issue.id,
        "type": issue.type,
        "level": wording.level(issue.severity),
        "severity": issue.severity,
        "summary": issue.summary,
    }


def _waste(issue: Issue, result: FileResult, view: RunView | None) -> Data:
    if not (tokens := wording.tokens(issue.wasted)):
        return {}
    cost = cost_of_waste(issue.wasted, view.cached_for_an_hour if view else {}, result.last_active)
    return {"wasted": {"tokens": tokens, "usd": cost.usd, "complete": cost.complete}}


def _issue(issue: Issue, result: FileResult, view: RunView | None, runs: RunIds) -> Data:
    citations = (view and view.citations.get(issue.id)) or [None] * len(issue.evidence)
    return _finding(issue) | {
        "confidence": issue.confidence,
        "outcome": issue.outcome,
        "fix": issue.recommendation or "",
        "proof": [_proof(*pair, runs) for pair in zip(issue.evidence, citations, strict=True)],
    }


def _lesson(lesson: Issue, runs: RunIds) -> Data:
    return _finding(lesson) | {
        "fix": lesson.recommendation or "",
        "details": lesson.details,
        "proof": [_proof(item, None, runs) for item in lesson.evidence],
    }


def _proof(item: Evidence, citation: Citation | None, runs: RunIds) -> Data:
    """Without a citation, the page looks for the step by its run, file and line."""
    file = file_name(item.get("file") or "")
    proof: Data = {
        "description": item.get("description", ""),
        "excerpt": item.get("excerpt", ""),
        "file": file,
        "line": item.get("line"),
        "record": item.get("step"),
    }
    if citation:
        return proof | {
            "step": citation.step,
            "is_result": citation.is_result,
            "quotes_all": citation.quotes_all,
            "is_decisive": bool((item.get("data") or {}).get("decisive")),
        }
    time = parse_time((item.get("data") or {}).get("time"))
    return proof | {"run": runs.get(file), "time": _milliseconds(time)}


def _milliseconds(moment: datetime | None) -> int | None:
    return round(moment.timestamp() * 1000) if moment else None
