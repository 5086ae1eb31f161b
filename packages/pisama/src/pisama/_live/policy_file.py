"""The policy for a folder: the user's `pisama.toml`, then the project's.

Without such a file, this costs a few `stat`s and imports nothing.
"""

import os
from typing import TYPE_CHECKING, Any

from pisama._places import project_policy_files, user_policy_file

if TYPE_CHECKING:
    from pisama._live.config import GuardConfig
    from pisama._live.policy_layers import Layer

SECONDS_KEPT = 7 * 24 * 3600
"""Longer than in memory: people come back to a session after a weekend."""
HOST_DEFAULTS: dict[str, Any] = {
    "ask_permission": True,  # A command-line host has its own way to ask the user.
    "detection_timeout_ms": 2_000,  # Each hook starts cold.
    "session_ttl_seconds": SECONDS_KEPT,
}


class Policy:
    def __init__(self, options: dict[str, Any], files: "list[Layer]") -> None:
        self.options = options
        """Arguments for `GuardConfig`, all valid."""
        self.files = files
        """Each file that applies, the user's first."""

    def config(self) -> "GuardConfig":
        from pisama._live.config import GuardConfig

        return GuardConfig(**self.options)

    @property
    def errors(self) -> list[str]:
        """Each names its file and line."""
        return [error for file in self.files for error in file.errors]

    @property
    def notices(self) -> list[str]:
        """What the user should be told: the errors, and what waits for their trust."""
        return [notice for file in self.files for notice in file.notices]


def load_policy(folder: str) -> Policy:
    """Never raises for what a file holds: a file with an error can only tighten the policy."""
    own, in_project = user_policy_file(), project_policy_files(folder)
    has_own = os.path.lexists(own)
    if not (has_own or in_project):
        return Policy(dict(HOST_DEFAULTS), [])
    from pisama._live.policy_layers import stack

    return Policy(*stack(HOST_DEFAULTS, own if has_own else None, in_project, folder))
