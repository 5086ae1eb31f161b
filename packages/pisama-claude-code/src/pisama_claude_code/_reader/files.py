"""Which files on disk make up one session."""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from pisama.plugin import TraceError, parse_time
from pisama.plugin.readers import Source
from pisama_claude_code._reader.records import Meta, Record

_ENDING = re.compile(r"(?i)\.(?:jsonl|ndjson)(?:\.gz|\.zst)?$")
_SESSION_ID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_INNER_FOLDERS = ("subagents", "tool-results")
_HEAD_RECORDS = 30
_START_UP = timedelta(minutes=10)


class Spawn(NamedTuple):
    """How a teammate was started."""

    team: str
    name: str
    cwd: str
    time: str


def stem(path: Path) -> str:
    return _ENDING.sub("", path.name)


def is_transcript(path: Path) -> bool:
    """By its name, in any letter case."""
    return bool(_ENDING.search(path.name))


def is_agent_file(path: Path) -> bool:
    return path.name.startswith("agent-") and is_transcript(path)


def is_meta_file(path: Path) -> bool:
    return path.name.startswith("agent-") and path.name.lower().endswith(".meta.json")


def is_named_by_its_id(path: Path) -> bool:
    return bool(_SESSION_ID.fullmatch(stem(path)))


def companions(session: Path, clue: tuple[str, ...]) -> list[Path]:
    """The files that a search finds: by a session's id, or by a `Spawn`."""
    if len(clue) > 1:
        return list(filter(None, [teammate_file(session, Spawn(*clue))]))
    unread: list[str] = []
    agents = agent_files(session, clue[0], unread).values()
    if unread:
        raise TraceError(unread[0])
    return [*agents, *map(_meta_file, agents)]


def agent_files(session: Path, session_id: str, unread: list[str]) -> dict[str, Path]:
    """By agent id: the files in the session's own folder, and those beside it that name it.

    Each folder that could not be listed is added to `unread`.
    """

    def note(error: OSError) -> None:
        is_absent = isinstance(error, FileNotFoundError | NotADirectoryError)
        if not is_absent or os.path.islink(error.filename):
            unread.append(f"{error.filename}: its sub-agents cannot be read: {error.strerror}")

    folder = session.parent
    # A fork may start with the records of its original, whose agents are that session's.
    is_renamed = session_id != stem(session)
    if is_renamed and is_named_by_its_id(session) and _has_file_named(folder, session_id):
        return {}
    walked = os.walk(os.path.join(folder, session_id, "subagents"), onerror=note)
    own = sorted(Path(inner, name) for inner, _, names in walked for name in names)
    try:
        beside = _agents_beside(folder, _changed(folder)).get(session_id, [])
    except OSError as error:
        note(error)
        beside = []
    found: dict[str, Path] = {}
    for path in filter(is_agent_file, (*beside, *own)):
        agent_id = stem(path).removeprefix("agent-")
        # A packed copy may be older than the file beside it.
        if agent_id not in found or path.suffix.lower() not in (".gz", ".zst"):
            found[agent_id] = path
    return found


def teammate_file(lead: Path, spawn: Spawn) -> Path | None:
    """The top-level session of a teammate that ran in a process of its own."""
    # It is filed under the folder in which the lead stood at the spawn.
    moved = lead.absolute().parent.parent / re.sub(r"[^A-Za-z0-9]", "-", spawn.cwd or "-")[:255]
    if not (spawned := parse_time(spawn.time)):
        return None
    following = []
    for folder in filter(Path.is_dir, (lead.parent, moved)):
        # Other leads, and this one later on, may use the same names.
        named = _teammates(folder, _changed(folder)).get((spawn.team, spawn.name), [])
        index = bisect_left(named, (spawned,))
        following += named[index : index + 1]
    return next((path for start, path in sorted(following) if start - spawned <= _START_UP), None)


def _meta_file(agent_file: Path) -> Path:
    return agent_file.with_name(f"{stem(agent_file)}.meta.json")


def read_meta(agent_file: Path) -> Meta:
    try:
        return msgspec.convert(Source(_meta_file(agent_file)).data, Meta)
    except (TraceError, msgspec.ValidationError):
        return Meta()  # Older versions write none, and the parent's records say most of it.


def is_part(source: Source) -> bool:
    """True for what is read with a session. An agent file whose session is gone stands alone."""
    if (path := source.path) is None:
        return False
    whole = path.absolute()
    names = enumerate(reversed(whole.parts[-4:-1]))
    inner = next((whole.parents[up] for up, name in names if name in _INNER_FOLDERS), None)
    if not is_agent_file(path):
        return inner is not None and (
            path.name.lower().endswith(".meta.json")
            or stem(path) == "journal"
            or _has_session(inner.parent.parent, inner.parent.name)
        )
    if inner:
        return _has_session(inner.parent.parent, inner.parent.name)
    first = first_message(path)
    return bool(first.is_sidechain) and _has_session(path.parent, first.session_id)


def _has_file_named(folder: Path, session_id: str | None) -> bool:
    return session_id in _names(folder, _changed(folder))


def _has_session(folder: Path, session_id: str | None) -> bool:
    """Under its own name, or renamed."""
    try:
        if _has_file_named(folder, session_id):
            return True
        return session_id is not None and session_id in _logged_ids(folder, _changed(folder))
    except OSError:
        return False


def _changed(folder: Path) -> int:
    return folder.stat().st_mtime_ns


# A folder is indexed once for all its sessions, and again when a file is added to it.
@lru_cache(maxsize=16)
def _transcripts(folder: Path, changed: int) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_transcript(path) and path.is_file())


@lru_cache(maxsize=16)
def _names(folder: Path, changed: int) -> set[str]:
    return set(map(stem, _transcripts(folder, changed)))


@lru_cache(maxsize=64)
def _logged_ids(folder: Path, changed: int) -> set[str | None]:
    sessions = (path for path in _transcripts(folder, changed) if not is_agent_file(path))
    return {first_message(path).session_id for path in sessions}


@lru_cache(maxsize=64)
def _agents_beside(folder: Path, changed: int) -> dict[str | None, list[Path]]:
    index = defaultdict(list)
    for path in filter(is_agent_file, _transcripts(folder, changed)):
        index[first_message(path).session_id].append(path)
    return index


@lru_cache(maxsize=64)
def _teammates(folder: Path, changed: int) -> dict[tuple[str, str], list[tuple[datetime, Path]]]:
    index = defaultdict(list)
    for path in _transcripts(folder, changed):
        if not is_agent_file(path):
            first = first_message(path)
            if first.team_name and first.agent_name and (start := parse_time(first.timestamp)):
                index[first.team_name, first.agent_name].append((start, path))
    return {key: sorted(sessions) for key, sessions in index.items()}


def first_message(path: Path) -> Record:
    head = (record for _, record in islice(Source(path).records(Record), _HEAD_RECORDS))
    try:
        return next((record for record in head if record.message), Record())
    except TraceError:
        return Record()  # A neighbour that cannot be read fails its own analysis, not this one.
