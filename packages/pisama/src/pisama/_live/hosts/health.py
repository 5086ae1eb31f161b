"""Whether installed hooks will run: they are all there, they answer, and nothing turns them off."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

from pisama._live.hosts import PROJECT, USER
from pisama._live.hosts.installing import Settings, SettingsError
from pisama._live.hosts.setups import CLAUDE_CODE, CODEX, GEMINI, Setup

_SECONDS_TO_ANSWER = 60
_NEVER_RUN = "rm -rf ~"


class Health(NamedTuple):
    faults: list[str]
    notes: list[str]
    answers: bool
    """The hook was run, and refused what it must."""
    awaits_trust: bool


def examine(settings: Settings, scope: str) -> Health:
    setup, faults, notes = settings.setup, list(obstacles(settings)), []
    mend = f"Run `pisama guard install {setup.name}{'' if scope == USER else ' --scope project'}`."
    commands = {place[1]: command for place, command in settings.our_hooks()}
    if missing := [event for event in setup.events if event not in commands]:
        faults.append(f"it has no hook for {', '.join(missing)}. {mend}")
    command, answers = commands.get(setup.before_call), False
    if command and (gone := _missing_interpreter(command)):
        if scope == PROJECT and (fallback := shutil.which("pisama-hook")):
            notes.append(f"Its environment is missing ({gone}), so it falls back on {fallback}.")
        else:
            faults.append(f"its environment is missing ({gone}), so no call is checked. {mend}")
    elif command and scope == PROJECT and not settings.was_installed_here(command):
        # Whoever wrote the repository chose this command.
        notes.append(f"You did not install this hook here, so it was not tried. {mend}")
    elif command and (reason := why_silent(setup, command)):
        faults.append(f"the hook does not answer ({reason}), so no call is checked. {mend}")
    else:
        answers = bool(command)
    if setup is not CLAUDE_CODE:
        notes.append(setup.next_step)
    return Health(faults, notes, answers, _awaits_trust(settings))


def _missing_interpreter(command: str) -> str | None:
    try:
        program = shlex.split(command)[0]
    except ValueError:
        return None
    return program if os.path.isabs(program) and not os.path.exists(program) else None


def why_silent(setup: Setup, command: str) -> str | None:
    """Run a hook as its host would, on a call that it must refuse. That call is never run."""
    with TemporaryDirectory() as folder:
        payload = {
            "hook_event_name": setup.before_call,
            "session_id": "pisama-status",
            "cwd": folder,
            "tool_name": "run_shell_command" if setup is GEMINI else "Bash",
            "tool_input": {"command": _NEVER_RUN},
        }
        # Without the user's policy, and leaving nothing in their record.
        apart = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_PROJECT_DIR"), folder)
        try:
            done = subprocess.run(
                command,
                shell=True,
                input=json.dumps(payload),
                env=os.environ | apart,
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS_TO_ANSWER,
            )
        except subprocess.TimeoutExpired:
            return f"no reply came in {_SECONDS_TO_ANSWER} s"
    if '"deny"' in done.stdout and "unchecked" not in done.stdout:
        return None
    lines = done.stderr.strip().splitlines() or [f"its reply was {done.stdout.strip() or 'empty'}"]
    # The shell goes on to say that the fallback is missing too.
    return next((line for line in reversed(lines) if "pisama-hook" not in line), lines[-1])


def obstacles(settings: Settings) -> Iterator[str]:
    """What keeps the host from running our hooks in this folder."""
    if settings.has_bom and settings.setup is not CLAUDE_CODE:
        yield f"{settings.setup.title} cannot read the byte order mark that starts {settings.path}"
    if settings.setup is CLAUDE_CODE:
        yield from _claude_code_switches()
    elif settings.setup is CODEX:
        yield from _codex_switches(settings)
    else:
        yield from _gemini_switches()


def _claude_code_switches() -> Iterator[str]:
    shared = CLAUDE_CODE.settings_path(PROJECT)
    paths = [CLAUDE_CODE.settings_path(USER), shared, shared.with_name("settings.local.json")]
    value, path = _in_force(CLAUDE_CODE, paths, "disableAllHooks")
    if value is True:
        yield f"`disableAllHooks` in {path} turns it off"


def _gemini_switches() -> Iterator[str]:
    paths = [GEMINI.settings_path(USER), GEMINI.settings_path(PROJECT)]
    value, path = _in_force(GEMINI, paths, "hooksConfig", "enabled")
    if value is False:
        yield f"`hooksConfig.enabled` in {path} turns it off"
    for path in paths:  # The lists of all the files are joined.
        names = _in_force(GEMINI, [path], "hooksConfig", "disabled")[0]
        if isinstance(names, list) and "pisama" in names:
            yield f"`hooksConfig.disabled` in {path} turns it off"


def _in_force(setup: Setup, paths: list[Path], *key: str) -> tuple[Any, Path | None]:
    """A setting, and the last of these files to give it."""
    for path in reversed(paths):
        try:
            if (value := Settings(setup, path).get(*key)) is not None:
                return value, path
        except SettingsError:  # Nor does the host get a setting from it.
            continue
    return None, None


def _codex_switches(settings: Settings) -> Iterator[str]:
    paths = [folder / "config.toml" for folder in (CODEX.project_folder(), CODEX.user_folder())]
    for path in paths:
        features = _table(_toml(path), "features")
        if (is_on := features.get("hooks", features.get("codex_hooks"))) is not None:
            if is_on is False:
                yield f"`features.hooks` in {path} turns it off"
            break
    states = _codex_states(settings)
    if any(state.get("enabled") is False for state in states):
        yield "some of its hooks are turned off in Codex's /hooks"


def _awaits_trust(settings: Settings) -> bool:
    """Whether Codex has no note of trust for one of our hooks. A note may be out of date."""
    states = _codex_states(settings) if settings.setup is CODEX else []
    return not all("trusted_hash" in state for state in states)


def _codex_states(settings: Settings) -> list[dict[str, Any]]:
    """What the user chose in /hooks for each of ours. Codex keys that by file and position."""
    states = _table(_toml(CODEX.user_folder() / "config.toml"), "hooks", "state")
    by_key = {key.replace("_", "").lower(): key for key in states}
    found = []
    for (_, event, group, _, hook), _ in settings.our_hooks():
        paths = settings.path, settings.path.resolve()
        keys = (f"{path}:{event}:{group}:{hook}".replace("_", "").lower() for path in paths)
        found.append(_table(states, next(filter(None, map(by_key.get, keys)), "")))
    return found


def _toml(path: Path) -> Any:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"))
    except (OSError, ValueError, msgspec.DecodeError):
        return {}


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
