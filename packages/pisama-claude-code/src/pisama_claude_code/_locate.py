"""Where Claude Code keeps its sessions."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pisama import TraceError

_LONGEST_FOLDER_NAME = 200


def projects_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "projects"


def all_projects() -> Path:
    if not projects_folder().is_dir():
        raise TraceError(
            f"no Claude Code sessions in {projects_folder()}. Name a file or folder, set "
            "CLAUDE_CONFIG_DIR, or try `pisama-cc demo`"
        )
    return projects_folder()


def project_sessions() -> list[Path]:
    """The sessions of the repository that holds the working folder, the latest first."""
    from pisama_claude_code._projects.search import logs_of

    projects = all_projects()
    folders = filter(Path.is_dir, projects.iterdir())
    logs = {folder: _latest_first(_sessions(folder, "*")) for folder in folders}
    own = [path for folder in logs_of(project_root(), logs) for path in logs[folder]]
    if not (sessions := _latest_first({*own, *_nearest_with_sessions()[1]})):
        raise TraceError(
            f"no Claude Code session for {Path.cwd()} in {projects}. Name a file or folder, or "
            "use --all"
        )
    return sessions


def latest_session() -> Path:
    """Of this checkout if it has one, as other worktrees may be at work too."""
    return (_nearest_with_sessions()[1] or project_sessions())[0]


def project_root() -> str:
    """The main checkout of the repository that holds the working folder."""
    from pisama_claude_code._projects.git import checkout_of

    checkout = checkout_of(os.getcwd())
    return checkout.main if checkout else str(_nearest_with_sessions()[0])


def _nearest_with_sessions() -> tuple[Path, list[Path]]:
    """The working folder or one above it, with the sessions that were started there."""
    projects, here = all_projects(), Path.cwd()
    for folder in (here, *here.parents):
        name = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
        # Claude Code cuts a long name and adds a hash.
        pattern = name if len(name) <= _LONGEST_FOLDER_NAME else f"{name[:_LONGEST_FOLDER_NAME]}*"
        if sessions := _sessions(projects, f"{pattern}/*"):
            return folder, _latest_first(sessions)
        if (folder / ".git").exists() or folder.parent == Path.home():
            break
    return here, []


def _latest_first(sessions: Iterable[Path]) -> list[Path]:
    return sorted(sessions, key=lambda path: (-path.stat().st_mtime, path))


def resolve(argument: Path) -> list[Path]:
    """A path as it is, or the files of the session whose id starts with the argument."""
    text = str(argument).lower()
    if os.path.lexists(argument) or not re.fullmatch(r"[0-9a-f][0-9a-f-]{3,35}", text):
        return [argument]
    found = _sessions(projects_folder(), f"*/{text}*")
    if not found:
        raise TraceError(f"{argument}: no such file, and no such session in {projects_folder()}")
    if len(ids := sorted({session_id(path) for path in found})) > 1:
        raise TraceError(f"{argument} starts several session ids: {', '.join(ids[:5])}")
    return found


def session_id(path: Path) -> str:
    return path.name.partition(".")[0]


def _sessions(projects: Path, pattern: str) -> list[Path]:
    from pisama_claude_code._reader.files import is_agent_file, is_transcript

    transcripts = (path for path in projects.glob(pattern) if is_transcript(path))
    return sorted(path for path in transcripts if not is_agent_file(path) and path.is_file())
