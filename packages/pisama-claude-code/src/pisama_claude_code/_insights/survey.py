"""Gathers the notes of a batch, and makes projects and lessons of them."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from pisama import FileResult
from pisama.plugin import UNTIMED, Issue, mask
from pisama.plugin.commands import Project, Tally, notes_of, share_of
from pisama_claude_code._insights import changes, findings, subagents
from pisama_claude_code._insights.lesson import ranked
from pisama_claude_code._insights.notes import Notes, drop_repeats, joined, lessons_of, locate
from pisama_claude_code._insights.sightings import History, Session
from pisama_claude_code._projects.git import Checkouts
from pisama_claude_code._projects.grouping import Repository, repositories

_DEAREST = 5


@dataclass(slots=True, eq=False)
class _Entry:
    session: Session
    notes: Notes
    is_earlier: bool
    """It ended before the period."""
    usage_complete: bool
    tally: Tally = field(default_factory=Tally)


class Insights:
    def __init__(
        self,
        period: tuple[datetime | None, datetime | None],
        silence: Collection[str] = (),
        *,
        home: str | None = None,
    ) -> None:
        """With `home`, every session is known to belong to the project in that folder."""
        self.period = period
        self._silence = silence
        self._home = home
        self._checkouts = Checkouts()
        self._entries: dict[str, _Entry] = {}
        self._copied: list[tuple[str, Tally]] = []

    def admit(self, result: FileResult) -> bool:
        since, last = self.period[0], result.last_active
        is_earlier = bool(since and last and last < since)
        if notes := notes_of(result, Notes):
            share = share_of(result)
            tally = Tally()
            tally.add(share)  # Without what it knows of each agent.
            if result.status != "skipped":
                locate(notes, result.file)
                notes.findings = findings.of(result)
                usd = result.stats["cost"]["usd"]
                times = result.first_active, result.last_active
                session = Session(result.file, notes.clues.folder, result.title or "", *times, usd)
                entry = _Entry(session, notes, is_earlier, result.usage_complete, tally)
                self._entries[result.file] = entry
            elif not is_earlier:
                self._copied.append((notes.clues.folder, tally))
        return not is_earlier

    def projects(self) -> list[Project]:
        """The dearest first."""
        return self._projects

    @cached_property
    def _projects(self) -> list[Project]:
        entries = sorted(self._entries.values(), key=_order)
        _fill_in_folders(entries)
        clues = [entry.notes.clues for entry in entries]
        found = repositories(clues)
        if self._home:
            folders = {name: number for each in found for name, number in each.folders.items()}
            found = [Repository(folders, mains=[self._home])]
        owners = {folder: repository for repository in found for folder in repository.folders}
        grouped = defaultdict(list)
        for entry in entries:
            grouped[owners[entry.session.folder]].append(entry)
        oldest = {repository.name.lower(): repository for repository in reversed(grouped)}
        projects = [
            self._project(repository, own, has_name=oldest[repository.name.lower()] is repository)
            for repository, own in grouped.items()
            if not all(entry.is_earlier for entry in own)
        ]
        return sorted(projects, key=lambda each: (-each.stats["cost"]["usd"], each.name))

    def _project(self, repository: Repository, entries: list[_Entry], *, has_name: bool) -> Project:
        root = repository.root
        folders = sorted(repository.folders, key=lambda folder: (folder != root, folder))
        history = History(repository.name if has_name else root, folders, [])

        def learn(chosen: list[_Entry], *, keep_all: bool = False) -> list[Issue]:
            sessions = [entry.session for entry in chosen]
            own = replace(history, sessions=sessions, keep_all=keep_all)
            return ranked(lessons_of(own, [entry.notes for entry in chosen]))

        drop_repeats([entry.notes for entry in entries])
        current = [entry for entry in entries if not entry.is_earlier]
        earlier = [entry for entry in entries if entry.is_earlier]
        sessions = [entry.session for entry in current]
        lessons = learn(current)
        details = _overview(current)
        applied = changes.applied_in(history.name, [root, *folders], self._checkouts)
        everything = learn(entries, keep_all=True) if earlier or applied else []
        details["applied"] = [changes.effect(each, everything, sessions) for each in applied]
        details["earlier_sessions"] = len(earlier)
        gone = changes.compare(lessons, learn(earlier), everything, sessions) if earlier else []
        details["gone"] = [each for each in gone if each["id"] not in self._silence]
        return Project(
            name=mask(repository.name),
            folders=folders,
            files=[session.file for session in sessions],
            stats=self._stats(repository, current),
            lessons=[lesson for lesson in lessons if lesson.id not in self._silence],
            details=details,
            silenced=[lesson.id for lesson in lessons if lesson.id in self._silence],
        )

    def _stats(self, repository: Repository, entries: list[_Entry]) -> dict[str, Any]:
        """The steps that a session shares with a copy of it may have been counted in the copy."""
        total = Tally(usd=0)
        copied = (tally for folder, tally in self._copied if folder in repository.folders)
        for tally in (*(entry.tally for entry in entries), *copied):
            total.add(tally)
        return total.to_dict(usage_complete=all(entry.usage_complete for entry in entries))


def _order(entry: _Entry) -> tuple[datetime, str]:
    return entry.session.last_active or UNTIMED, os.path.basename(entry.session.file)


def _fill_in_folders(entries: list[_Entry]) -> None:
    """A log that names no folder goes with those beside it."""
    beside = {
        os.path.dirname(entry.session.file): entry.session.folder
        for entry in entries
        if entry.session.folder
    }
    for entry in entries:
        logs = os.path.dirname(entry.session.file)
        folder = entry.session.folder or beside.get(logs) or os.path.basename(os.path.abspath(logs))
        entry.session.folder = entry.notes.clues.folder = folder


def _overview(entries: list[_Entry]) -> dict[str, Any]:
    sessions = [entry.session for entry in entries]
    first = min(filter(None, (each.first_active for each in sessions)), default=None)
    last = max(filter(None, (each.last_active for each in sessions)), default=None)
    dearest = sorted(entries, key=lambda entry: -entry.session.usd)[:_DEAREST]
    return {
        "first_active": first and first.isoformat(),
        "last_active": last and last.isoformat(),
        "open_failures": findings.open_failures(joined(entry.notes.findings for entry in entries)),
        "dearest_sessions": [
            {
                "file": entry.session.file,
                "title": entry.session.title,
                "usd": entry.session.usd,
                "complete": entry.usage_complete and entry.tally.all_priced,
            }
            for entry in dearest
            if entry.session.usd
        ],
        "subagents": subagents.table(joined(entry.notes.subagents for entry in entries)),
    }
