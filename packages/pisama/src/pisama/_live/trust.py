"""The contents of `pisama.toml` that the user has trusted, each in one project.

Each is an empty file whose name holds two checksums: there is nothing to lock, mask or parse.
"""

import hashlib
import os

from pisama._places import private_folder, state_folder

_FOLDER = "trust-v1"
_MOST = 1_000


def has_trust(project: str, content: bytes) -> bool:
    return os.path.isfile(os.path.join(state_folder(), _FOLDER, _name(project, content)))


def grant_trust(project: str, contents: list[bytes]) -> None:
    from pathlib import Path

    folder = Path(private_folder(_FOLDER))
    for content in contents:
        (folder / _name(project, content)).touch(mode=0o600)
    for mark in sorted(folder.iterdir(), key=os.path.getmtime)[:-_MOST]:
        mark.unlink(missing_ok=True)


def revoke_trust(project: str) -> bool:
    """Whether there was any."""
    from pathlib import Path

    marks = list(Path(state_folder(), _FOLDER).glob(f"{_prefix(project)}-*"))
    for mark in marks:
        mark.unlink(missing_ok=True)
    return bool(marks)


def _name(project: str, content: bytes) -> str:
    return f"{_prefix(project)}-{hashlib.sha256(content).hexdigest()}"


def _prefix(project: str) -> str:
    return hashlib.sha256(os.fsencode(project)).hexdigest()[:32]
