"""Where each host keeps its hooks, and what ours look like there."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pisama._live.hosts import ON_PATH, PROJECT, USER

_TIMEOUT_SECONDS = 60
"""Far above the guard's own limits, as a host runs the call of a hook that timed out."""


@dataclass(frozen=True)
class Setup:
    name: str
    title: str
    folder: str
    file: str
    home_variable: str
    before_call: str
    prompt: str
    other_events: tuple[str, ...]
    next_step: str
    """What the user must do before the host runs the hooks."""
    variable_names_parent: bool = False
    has_comments: bool = False
    timeout: int = _TIMEOUT_SECONDS

    @property
    def events(self) -> tuple[str, ...]:
        return "SessionStart", self.prompt, self.before_call, *self.other_events

    def user_folder(self) -> Path:
        if not (given := os.environ.get(self.home_variable)):
            return Path.home() / self.folder
        return Path(given, self.folder if self.variable_names_parent else "").absolute()

    def project_folder(self) -> Path:
        """The nearest in this checkout, or else a new one at its top."""
        here = Path.cwd()
        upwards = [here, *(each for each in here.parents if each not in _homes())]
        top = next((n for n, each in enumerate(upwards) if (each / ".git").exists()), 0)
        folders = [each / self.folder for each in upwards[: top + 1]]
        return next(filter(Path.is_dir, folders), folders[-1])

    def has_project(self) -> bool:
        """False in the home folder, whose settings are the user's."""
        return self.project_folder().resolve() != self.user_folder().resolve()

    def settings_path(self, scope: str) -> Path:
        return (self.user_folder() if scope == USER else self.project_folder()) / self.file

    def hook(self, event: str, scope: str, interpreter: Sequence[str]) -> dict[str, Any]:
        command = self._command(event, scope, interpreter)
        hook = {"type": "command", "command": command, "timeout": self.timeout}
        if self is GEMINI:
            return {"name": "pisama", **hook}
        if self is CLAUDE_CODE and scope == USER and event == self.before_call:
            hook["onFailure"] = "block"  # The command ends with 0, so this is for a time-out.
        return hook

    def _command(self, event: str, scope: str, interpreter: Sequence[str]) -> str:
        """It never ends with 2, which would refuse every call, even if our environment is gone."""
        tries = [[*interpreter, self.name, scope]]
        if scope == PROJECT:
            tries.append(["env", "-u", "PYTHONPATH", "pisama-hook", self.name, ON_PATH])
        # Gemini CLI would fill in a `$NAME` in a path, even inside quotes.
        running = " || ".join(map(shlex.join, tries)).replace("$", "$''")
        return f"{running} || {self._when_gone(event, scope)}"

    def _when_gone(self, event: str, scope: str) -> str:
        # A teammate who does not use the guard hears of it once a session.
        telling = ("SessionStart", *((self.prompt, self.before_call) if scope == USER else ()))
        if event not in telling:
            return "echo '{}'"
        if self is CODEX and event == self.before_call:
            # Ends with 1: `codex exec` shows no message of a hook, but that it has failed.
            return f"! echo {shlex.quote(self._gone(scope))} >&2"
        return f"echo {shlex.quote(json.dumps({'systemMessage': self._gone(scope)}))}"

    def _gone(self, scope: str) -> str:
        if scope == PROJECT:
            return (
                "Pisama: the guard that this project uses is not installed here, so calls are not"
                f" checked. Its hooks are in {self.folder}/{self.file}."
            )
        return (
            "Pisama: the guard did not run, so calls are not checked. If its environment was"
            f" removed, install it again and run: pisama guard install {self.name}."
            f" Or delete its hooks from your {self.file}."
        )


def _homes() -> tuple[Path, ...]:
    """A home that is kept in git is not the project of everything in it."""
    return Path.home(), *Path.home().parents


CLAUDE_CODE = Setup(
    name="claude-code",
    title="Claude Code",
    folder=".claude",
    file="settings.json",
    home_variable="CLAUDE_CONFIG_DIR",
    before_call="PreToolUse",
    prompt="UserPromptSubmit",
    other_events=(
        *("PostToolUse", "PostToolUseFailure", "PostToolBatch"),
        *("Stop", "SubagentStart", "SubagentStop", "PreCompact"),
    ),
    next_step="Start a new session. `claude --bare` runs no hooks.",
)
CODEX = Setup(
    name="codex",
    title="Codex",
    folder=".codex",
    file="hooks.json",
    home_variable="CODEX_HOME",
    before_call="PreToolUse",
    prompt="UserPromptSubmit",
    other_events=("PostToolUse", "Stop", "SubagentStart", "SubagentStop", "PreCompact"),
    next_step="Codex skips a new or changed hook in silence until you trust it: start `codex`, and"
    " trust Pisama's in /hooks. A project's hooks also need a trusted project.",
)
GEMINI = Setup(
    name="gemini",
    title="Gemini CLI",
    folder=".gemini",
    file="settings.json",
    home_variable="GEMINI_CLI_HOME",
    variable_names_parent=True,
    before_call="BeforeTool",
    prompt="BeforeAgent",
    other_events=("AfterTool", "AfterAgent"),
    next_step="Gemini CLI runs hooks, even your own, only in a folder that you trust:"
    " start `gemini` there, and trust it when asked or in /permissions.",
    has_comments=True,
    timeout=_TIMEOUT_SECONDS * 1000,
)
SETUPS = {setup.name: setup for setup in (CLAUDE_CODE, CODEX, GEMINI)}
