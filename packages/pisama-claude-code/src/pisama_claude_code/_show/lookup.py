"""Finds the issue or the transcript that a user names."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from pisama import Issue, TraceError
from pisama.plugin.commands import cached_files, make_job, results
from pisama_claude_code import _locate
from pisama_claude_code._insights import Insights, take_notes
from pisama_claude_code._reader import READER
from pisama_claude_code._reader.files import is_transcript, stem

_SHORTEST_PREFIX = 4
_MOST_NAMED = 5


def find_issue(issue_id: str, paths: Sequence[Path], *, cached: bool) -> Issue:
    """A finding of one session, silenced or not, or else a lesson of a project."""
    job = replace(make_job(None, None, None), reader=READER.name, notes=take_notes, cached=cached)
    for inputs in _places(paths, cached=cached):
        insights = Insights((None, None))
        with closing(results(inputs, job, priced=True)) as analysed:
            for result in analysed:
                for issue in (*result.issues, *result.silenced):
                    if issue.id == issue_id:
                        return issue
                insights.admit(result)
        for project in insights.projects():
            for lesson in project.lessons:
                if lesson.id == issue_id:
                    return lesson
    raise TraceError(f"no finding or lesson has the id {issue_id} {_where(paths)}")


def find_transcript(name: str, paths: Sequence[Path], *, cached: bool) -> Path:
    """By its path, by its name as a report cites it, or by the start of that."""
    if (path := Path(name).expanduser()).is_file():
        return path
    start = stem(path).lower()
    if path.name == name and len(start) >= _SHORTEST_PREFIX:
        for inputs in _places(paths, cached=cached):
            found = {
                stem(file).lower(): file
                for file in sorted(_transcripts(inputs), reverse=True)  # A plain copy wins.
                if file.name.lower().startswith(start)
            }
            if start in found or len(found) == 1:
                return found.get(start) or found.popitem()[1]
            if found:
                names = ", ".join(sorted(found)[:_MOST_NAMED])
                raise TraceError(f"{name} starts several session ids: {names}")
    raise TraceError(f"{name}: no such file, and no such session {_where(paths)}")


def _places(paths: Sequence[Path], *, cached: bool) -> Iterator[list[Path]]:
    """Where to look, the likeliest first."""
    if paths:
        yield [path for argument in paths for path in _locate.resolve(argument)]
        return
    with suppress(TraceError):
        yield _locate.project_sessions()
    if cached and (analysed_before := cached_files()):
        yield analysed_before
    with suppress(TraceError):
        yield [_locate.all_projects()]


def _transcripts(inputs: list[Path]) -> Iterator[Path]:
    """Those of sub-agents too."""
    for path in inputs:
        if path.is_dir():
            yield from filter(is_transcript, path.rglob("*"))
        elif path.is_file():
            yield path
            yield from filter(is_transcript, path.with_name(stem(path)).rglob("*"))


def _where(paths: Sequence[Path]) -> str:
    if paths:
        return f"in {', '.join(map(str, paths))}"
    return f"in {_locate.projects_folder()}. If its log lies elsewhere, add that file or folder"
