"""The ids that a user has accepted, and what became of them in a run."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from pisama._cli.options import IGNORE_FILE, some_of, stop, warn
from pisama._engine.job import FileResult
from pisama._engine.projects import Project


def ids_in_ignore_files() -> Iterator[str]:
    """From the working folder, and each folder above it up to the root of the repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        yield from _ids_in(folder / IGNORE_FILE)
        if (folder / ".git").exists():
            return


def _ids_in(path: Path) -> Iterator[str]:
    if not path.is_file():
        return
    try:
        content = path.read_bytes()
    except OSError as error:
        stop(f"{path}: cannot be read: {error.strerror}")
    for line in content.decode(json.detect_encoding(content), "replace").splitlines():
        yield from line.partition("#")[0].lower().replace(",", " ").split()


class IgnoredIds:
    """Says which ids silenced nothing, and which silenced several issues."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids
        self._silenced: dict[str, set[str]] = defaultdict(set)

    def add(self, result: FileResult) -> None:
        for issue_id, entry in result.silenced_by.items():
            self._silenced[entry].add(issue_id)

    def finish(self, projects: list[Project]) -> None:
        for entry, issues in self._silenced.items():
            if len(issues) > 1:
                warn(
                    f"the id {entry} is from an earlier release, and silences {len(issues)} "
                    "different issues. Put the one that you mean in its place: "
                    + some_of(sorted(issues))
                )
        lessons = {lesson_id for project in projects for lesson_id in project.silenced}
        if unused := set(self._ids) - self._silenced.keys() - lessons:
            warn(f"these ignored ids match no issue here: {some_of(sorted(unused))}", "note")
