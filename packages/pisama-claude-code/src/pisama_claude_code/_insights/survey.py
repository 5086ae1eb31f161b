"""Gathers the notes of a batch, and makes projects and lessons of them."""

import os
from collections import defaultdict
from datetime import datetime
from functools import cached_property

from pisama import FileResult
from pisama.plugin import UNTIMED
from pisama.plugin.commands import Project, Tally, notes_of, share_of
from pisama_claude_code._insights.lesson import ranked
from pisama_claude_code._insights.notes import Notes, lessons_of, locate
from pisama_claude_code._insights.sightings import History, Session


class Insights:
    def __init__(self, period: tuple[datetime | None, datetime | None]) -> None:
        self.period = period
        self._notes: dict[Session, Notes] = {}
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._incomplete: set[str] = set()

    def admit(self, result: FileResult) -> bool:
        if notes := notes_of(result, Notes):
            share = share_of(result)
            self._tallies[notes.folder].add(share)
            if not result.usage_complete:
                self._incomplete.add(notes.folder)
            if result.status != "skipped":
                locate(notes, result.file)
                times = result.first_active, result.last_active
                title, usd = result.title or "", share.usd or 0
                self._notes[Session(result.file, notes.folder, title, *times, usd)] = notes
        return True

    def projects(self) -> list[Project]:
        return self._projects

    @cached_property
    def _projects(self) -> list[Project]:
        by_folder = defaultdict(list)
        for session in sorted(self._notes, key=lambda each: each.last_active or UNTIMED):
            by_folder[session.folder].append(session)
        return [
            self._project(History(os.path.basename(folder), [folder], sessions))
            for folder, sessions in by_folder.items()
        ]

    def _project(self, history: History) -> Project:
        (folder,) = history.folders
        stats = self._tallies[folder].to_dict(usage_complete=folder not in self._incomplete)
        files = [session.file for session in history.sessions]
        lessons = ranked(lessons_of(history, self._notes))
        return Project(history.name, history.folders, files, stats, lessons)
