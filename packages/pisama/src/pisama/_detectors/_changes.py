"""The changes that calls make to files, through a file tool or the shell."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from pisama._model import Action, Issue, Span, SpanStatus
from pisama._model.team import Team, finish, is_incoming, is_statement
from pisama._text.evidence import cite, excerpt

_MAY_WRITE = r">(?!&| ?/dev/)|\b(?:tee|cp|mv|rm|patch) |\b(?:sed|perl) -\w*i"
_CONTENT_KEYS = ("content", "file_text")
_OTHER = (
    r"(?:another|the other|each other|a different|concurrent|parallel|sibling)"
    r" (?:[\w-]+ )?(?:sub-?)?(?:agent|teammate)s?"
)
_HARM = r"(?:overwr[io]t\w+|reverted|clobbered|wiped|undid|undone|stashed|discarded|switched)"
_TESTIMONY = (
    rf"(?i){_OTHER}\b[^.\n]{{0,60}} {_HARM} (?:my|our|the|its|it|these|them|branch)"
    rf"|\b(?:was|were|got|been|being) (?:\w+ly )?(?:{_HARM}|lost)"
    rf" [^.\n]{{0,30}}(?:by|when|because) {_OTHER}"
    r"|\b(?:popped|applied|picked up|pulled in|grabbed|restored|swapped|dropped|got)\b.{0,80}"
    rf"(?:{_OTHER}|(?:another|sibling|different) worktree).{{0,60}}stash"
    r"|stash.{0,100}\b(?:popped|applied|picked up|pulled in|grabbed|restored|swapped|belong\w+ to"
    rf"|from)\b.{{0,60}}(?:{_OTHER}|(?:another|sibling|different) worktree)"
    r"|\bstash[ -](?:pop )?(?:race|collision|mix-?up|cross-?contamination)"
)
_GIT_WORDS = r"stash|branch|git (?:reset|checkout|clean|restore)"
_HYPOTHESIS = r"(?i)\b(?:if|would|could|might|may|can|not|no|never|avoid|prevent|ensure)\b"


class Change(NamedTuple):
    span: Span
    path: str
    old: str
    new: str
    """The text put in. For the shell, the command that holds it."""
    whole: bool
    """It replaces or removes the file, whatever was in it."""


def locate(span: Span, path: str) -> str:
    """One spelling of a path, whichever agent gave it and from whichever folder."""
    path, folder = path.replace("\\", "/"), (span.cwd or "").replace("\\", "/")
    anchored = path.startswith(("/", "~")) or path[1:2] == ":"
    return posixpath.normpath(path if anchored else posixpath.join(folder, path))


def changes(span: Span) -> Iterator[Change]:
    """What a call changed or, if it was refused, tried to."""
    # In published logs, one placeholder stands for many paths.
    if span.action is Action.WRITE and span.path and "REDACTED" not in span.path:
        given = span.input_data or {}
        content = next((str(given[key]) for key in _CONTENT_KEYS if key in given), None)
        edits = given["edits"] if isinstance(given.get("edits"), list) else [given]
        old, new = (
            "\n".join(
                str(edit.get(f"{side}_string") or edit.get(f"{side}_str") or "")
                for edit in edits
                if isinstance(edit, dict)
            )
            for side in ("old", "new")
        )
        yield Change(span, locate(span, span.path), old, content or new, content is not None)
    elif span.command and span.status is SpanStatus.OK and re.search(_MAY_WRITE, span.command):
        yield from _shell_changes(span, span.command)


def _shell_changes(span: Span, text: str) -> Iterator[Change]:
    from pisama._shell import simple_commands
    from pisama._shell.effects import files_written_by

    for command in simple_commands(text):
        appends = "-a" in command.args or any(">>" in each.operator for each in command.redirects)
        whole = not appends and command.name not in ("sed", "perl", "patch", "git", "touch")
        for path in () if command.remote else files_written_by(command):
            if "$" not in path:
                yield Change(span, locate(span, path), "", text.replace("\\n", "\n"), whole)


def complaint(team: Team, name: str, *, about_git: bool) -> Iterator[Issue]:
    """An agent's word that another undid its work: without the children's logs, the only trace."""
    if len(team.children) < 2 or all(team.spans[child.agent_id] for child in team.children):
        return
    said = [each for each in _complaints(team) if bool(re.search(_GIT_WORDS, each[1])) == about_git]
    if said:
        span, text = said[0]
        summary = f"{team.name(span.peer or span.agent_id)} tells of a clash: {excerpt(text, 120)}"
        evidence = [cite(span, "the statement", text, result=True) for span, text in said[:10]]
        yield Issue(name, summary, 45, 0.6, evidence, None, "unknown")


def _complaints(team: Team) -> Iterator[tuple[Span, str]]:
    first = team.start(team.by_start[0])
    for span in team.trace.spans:
        if not (span.action is Action.DELEGATE or is_statement(span) or is_incoming(span)):
            continue
        for line in _lines_with(span.output_text, ("agent", "teammate", "stash")):
            if finish(span) > first and (said := re.search(_TESTIMONY, line)):
                start = line.rfind(". ", 0, said.start()) + 1
                if not re.search(_HYPOTHESIS, line[start : said.end()]):
                    yield span, line[start:]
                    break


def _lines_with(text: str, words: tuple[str, ...]) -> list[str]:
    present = [word for word in words if word in text]
    lines = text.split("\n") if present else []
    return [line for line in lines if any(word in line for word in present)]
