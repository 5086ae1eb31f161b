"""Which files on disk make up one session."""

import re
from bisect import bisect_left
from collections import defaultdict
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice
from pathlib import Path

import msgspec

from pisama._model import Agent, TraceError, parse_time
from pisama._readers.source import Source
from pisama_claude_code._reader.records import Meta, Record

_ENDINGS = (".jsonl", ".jsonl.gz")
_HEAD_RECORDS = 30
_START_UP = timedelta(minutes=10)


def stem(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".jsonl")


def is_agent_file(path: Path) -> bool:
    return path.name.startswith("agent-") and path.name.endswith(_ENDINGS)


def agent_files(session: Path, session_id: str) -> dict[str, Path]:
    """By agent id: the files in the session's own folder, and those beside it that name it."""
    folder = session.parent
    own = sorted(filter(is_agent_file, (folder / session_id / "subagents").rglob("agent-*")))
    beside = _agents_beside(folder, folder.stat().st_mtime_ns).get(session_id, [])
    return {stem(path).removeprefix("agent-"): path for path in (*beside, *own)}


def teammate_file(lead: Path, team: str, agent: Agent) -> Path | None:
    """The top-level session of a teammate that ran in a process of its own."""
    # It is filed under the folder in which the lead stood at the spawn.
    moved = lead.absolute().parent.parent / re.sub(r"[^A-Za-z0-9]", "-", agent.cwd or "-")[:255]
    if not (spawned := agent.start_time):
        return None
    following = []
    for folder in filter(Path.is_dir, (lead.parent, moved)):
        # Other leads, and this one later on, may use the same names.
        named = _teammates(folder, folder.stat().st_mtime_ns).get((team, agent.name), [])
        index = bisect_left(named, (spawned,))
        following += named[index : index + 1]
    return next((path for start, path in sorted(following) if start - spawned <= _START_UP), None)


def read_meta(agent_file: Path) -> Meta:
    path = agent_file.with_name(f"{stem(agent_file)}.meta.json")
    try:
        return msgspec.convert(Source(path).data, Meta)
    except (TraceError, msgspec.ValidationError):
        return Meta()  # Older versions write none, and the parent's records say most of it.


def is_part(source: Source) -> bool:
    """True for what is read with a session. An agent file whose session is gone stands alone."""
    if (path := source.path) is None:
        return False
    above = path.absolute().parents
    inner = next((each for each in above[:3] if each.name in ("subagents", "tool-results")), None)
    if not is_agent_file(path):
        return inner is not None and (
            path.name.endswith(".meta.json")
            or stem(path) == "journal"
            or _has_session(inner.parent.parent, inner.parent.name)
        )
    if inner:
        return _has_session(inner.parent.parent, inner.parent.name)
    first = _first_message(path)
    return bool(first.is_sidechain) and _has_session(path.parent, first.session_id)


def _has_session(folder: Path, session_id: str | None) -> bool:
    return any((folder / f"{session_id}{ending}").is_file() for ending in _ENDINGS)


# A folder is indexed once for all its sessions, and again when a file is added to it.
@lru_cache(maxsize=64)
def _agents_beside(folder: Path, _changed: int) -> dict[str | None, list[Path]]:
    index = defaultdict(list)
    for path in sorted(filter(is_agent_file, folder.glob("agent-*"))):
        index[_first_message(path).session_id].append(path)
    return index


@lru_cache(maxsize=64)
def _teammates(folder: Path, _changed: int) -> dict[tuple[str, str], list[tuple[datetime, Path]]]:
    index = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.name.endswith(_ENDINGS) and not is_agent_file(path):
            first = _first_message(path)
            if first.team_name and first.agent_name and (start := parse_time(first.timestamp)):
                index[first.team_name, first.agent_name].append((start, path))
    return {key: sorted(sessions) for key, sessions in index.items()}


def _first_message(path: Path) -> Record:
    head = (record for _, record in islice(Source(path).records(Record), _HEAD_RECORDS))
    try:
        return next((record for record in head if record.message), Record())
    except TraceError:
        return Record()  # A neighbour that cannot be read fails its own analysis, not this one.
