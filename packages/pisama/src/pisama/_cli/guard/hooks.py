"""`pisama guard install`, `uninstall` and `status`."""

import os
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from pisama._cli.guard.policy import say
from pisama._cli.options import output_errors, stop, warn

if TYPE_CHECKING:
    from pisama._live.hosts.installing import Settings


class Host(str, Enum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI = "gemini"


class Scope(str, Enum):
    USER = "user"
    PROJECT = "project"


_Host = Annotated[
    Host, typer.Argument(metavar="HOST", case_sensitive=False, help="claude-code, codex or gemini.")
]
_Scope = Annotated[
    Scope,
    typer.Option(case_sensitive=False, help="Your own settings, or those of the project here."),
]


def install(host: _Host, scope: _Scope = Scope.USER) -> None:
    """Add the guard's hooks to a coding agent's settings."""
    from pisama._hook import interpreter_words
    from pisama._live.hosts.health import obstacles, why_silent
    from pisama._live.hosts.installing import SettingsError

    if os.name == "nt":
        stop("the hooks need a POSIX shell. On Windows, run the agent and the guard in WSL.")
    try:
        settings = _settings(host, scope)
        setup, interpreter = settings.setup, interpreter_words()
        hook = setup.hook(setup.before_call, Scope.USER.value, interpreter)
        if reason := why_silent(setup, hook["command"]):
            stop(f"the hook does not answer from {interpreter[0]} ({reason}). Nothing was changed.")
        with output_errors():
            is_changed = settings.install(scope.value, interpreter)
    except SettingsError as error:
        stop(f"{error}. Nothing was changed.")
    say(f"{'Installed' if is_changed else 'Already installed'} for {setup.title}: {settings.path}")
    say(setup.next_step)
    for obstacle in obstacles(settings):
        warn(f"the guard will not run: {obstacle}")


def uninstall(host: _Host, scope: _Scope = Scope.USER) -> None:
    """Take the guard's hooks out of a coding agent's settings."""
    from pisama._live.hosts.installing import SettingsError

    try:
        settings = _settings(host, scope)
        with output_errors():
            is_changed = settings.uninstall()
    except SettingsError as error:
        stop(f"{error}. Nothing was changed.")
    title = settings.setup.title
    say(f"{'Uninstalled' if is_changed else 'Not installed'} for {title}: {settings.path}")
    other = Scope.PROJECT if scope is Scope.USER else Scope.USER
    try:
        if any(_settings(host, other).our_hooks()):
            say(f"Its {other.value} hooks remain. Add `--scope {other.value}` to remove those.")
    except SettingsError:  # `status` tells of that file.
        return


def _settings(host: Host, scope: Scope) -> "Settings":
    from pisama._live.hosts.installing import Settings, SettingsError
    from pisama._live.hosts.setups import SETUPS

    setup = SETUPS[host.value]
    if scope is Scope.PROJECT and not setup.has_project():
        raise SettingsError(f"{setup.project_folder()} holds your own settings, not a project's")
    return Settings(setup, setup.settings_path(scope.value))


def status() -> None:
    """Show where the guard is installed, whether it answers, and which policy files apply.

    Exits 1 if an installed guard would not run, or if a settings or policy file has an error.
    """
    from pisama._live.hosts.setups import SETUPS

    is_sound = True
    for setup in SETUPS.values():
        scopes = list(Scope) if setup.has_project() else [Scope.USER]
        shown = [_show_hooks(Host(setup.name), scope) for scope in scopes]
        is_sound &= False not in shown
        if all(each is None for each in shown):
            say(f"{setup.title}: not installed. Run `pisama guard install {setup.name}`.")
    is_sound &= _show_policy()
    raise typer.Exit(0 if is_sound else 1)


def _show_hooks(host: Host, scope: Scope) -> bool | None:
    """Whether they work, or None if there are none."""
    from pisama._live.hosts.health import examine
    from pisama._live.hosts.installing import SettingsError
    from pisama._live.hosts.setups import SETUPS

    label = f"{SETUPS[host.value].title} ({scope.value})"
    try:
        settings = _settings(host, scope)
    except SettingsError as error:
        say(f"{label}: unknown\n  error: {error}")
        return False
    if not any(settings.our_hooks()):
        return None
    faults, notes, answers, awaits_trust = examine(settings, scope.value)
    state = ", but NOT working" if faults else ", and the hook answers" if answers else ""
    if awaits_trust and not faults:
        state += ", but Codex will NOT run it until you trust it"
    say(f"{label}: installed{state}")
    for line in [str(settings.path), *(f"error: {fault}" for fault in faults), *notes]:
        say(f"  {line}")
    return not faults


def _show_policy() -> bool:
    from pisama._live.policy_file import load_policy
    from pisama._places import POLICY_NAME, user_policy_file

    policy = load_policy(".")
    if not policy.files:
        say(f"Policy: the defaults. There is no {user_policy_file()}, and no {POLICY_NAME} here.")
    for file in policy.files:
        say(f"Policy ({file.scope}): {file.path}")
        for notice in file.notices:
            say(f"  {'error: ' if notice in file.errors else ''}{notice}")
    if not policy.config().enable_blocking:
        say("  `enable_blocking` is false, so the guard only watches.")
    return not policy.errors
