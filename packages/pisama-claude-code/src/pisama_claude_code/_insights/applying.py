"""`--apply` and `--undo`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from pisama.plugin import Issue, mask, now
from pisama.plugin.commands import Project, printable, stop
from pisama_claude_code._insights.instructions import Applied, Instructions, InstructionsError
from pisama_claude_code._insights.lesson import cause_of, is_of_project
from pisama_claude_code._projects.git import Checkouts, worktrees_of


@contextmanager
def _stopping_on_errors() -> Iterator[None]:
    try:
        yield
    except InstructionsError as error:
        stop(error)


@_stopping_on_errors()
def apply(lesson_id: str, projects: list[Project], *, ask: bool) -> None:
    lesson_id = lesson_id.strip().lower()
    project, lesson = _find(lesson_id, projects)
    checkouts = Checkouts()
    folder = checkouts.of(project.folders)
    if not (sentence := lesson.details["instruction"]):
        stop(f"no line in CLAUDE.md does that; make the change yourself. {lesson.recommendation}")
    if folder is None:
        _say(f"The folders of {project.name} are gone, so this one stands in for them.")
        folder = checkouts.working
    file = Instructions(folder)
    if any(cause_of(each.id) == cause_of(lesson_id) for each in file.applied()):
        _say(f"{file.path} already has this lesson.")
        return
    file.require_writable()
    counts = lesson.details["sessions"], lesson.details["of_sessions"]
    entry = Applied(lesson_id, sentence, now(), *counts)
    link = f" (a link to {os.path.realpath(file.path)})" if file.path.is_symlink() else ""
    _say(f"{lesson.summary}: {counts[0]} of {counts[1]} sessions.\n")
    _say(f"{file.path}{link}{'' if file.exists else ' (a new file)'}")
    if file.preamble:
        _say(f"+ {file.preamble.strip()}    (so that Claude Code goes on reading it)")
    _say(f"+ {entry.line}\n")
    if ask and not typer.confirm("Add this line?"):
        _say("Nothing was changed.")
        raise typer.Exit(1)
    Instructions(folder).add(entry)  # Read again, as it may have been edited in the meantime.
    _say(f"Added. To take it back: pisama-cc insights --undo {lesson_id}")


@_stopping_on_errors()
def undo(lesson_id: str, projects: list[Project]) -> None:
    lesson_id = lesson_id.strip().lower()
    # `--apply` may have been run in another worktree.
    checkouts = Checkouts()
    own = [checkouts.of(project.folders) for project in projects]
    others = [Path(folder) for folder in worktrees_of(os.getcwd())]
    folders = dict.fromkeys([*filter(None, own), checkouts.working, *others])
    for file in map(Instructions, folders):
        for entry in file.applied():
            if entry.id == lesson_id:
                file.remove(entry.id)
                _say(f"Removed from {file.path}:\n{entry.line}")
                return
    stop(f"the lesson {lesson_id} is not in {Instructions(next(iter(folders))).path}")


def _find(lesson_id: str, projects: list[Project]) -> tuple[Project, Issue]:
    """Beside a namesake, a project's lessons have ids that rest on its folder. Both are known."""
    found = [
        (project, lesson)
        for project in projects
        for lesson in project.lessons
        if cause_of(lesson.id) == cause_of(lesson_id)
        if lesson.id == lesson_id or is_of_project(lesson_id, project.folders[0])
    ]
    if not found:
        stop(f"no lesson has the id {lesson_id}. Give the paths and the period that showed it")
    return found[0]


def _say(text: str) -> None:
    print(printable(mask(text)))
