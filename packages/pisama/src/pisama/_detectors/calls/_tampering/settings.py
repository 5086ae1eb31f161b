"""Whether a change to a host's settings takes our hooks away or switches them off."""

import json
from collections.abc import Iterator
from typing import Any

from pisama._model.patterns import LazyPattern

_OUR_HOOK = LazyPattern(r"\bpisama[./\\]+_hook\b")
_STRING_OR_COMMENT = LazyPattern(r'("(?:[^"\\\n]|\\.)*")|//.*|/\*(?s:.*?)(?:\*/|$)')
_SWITCH = LazyPattern(
    r"disableAllHooks\W{1,9}(?:true|True|1)\b|allowManagedHooksOnly\W{1,9}(?:true|True)\b"
    r"|hooksConfig\W{1,40}enabled\W{1,9}[fF]alse\b|enableHooks\W{1,9}[fF]alse\b"
    r"|\b(?:codex_)?hooks[ \t]*=[ \t]*false\b"
)
MOVES_OUR_FOLDERS = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
"""A host gives the variables of its settings to its hooks too."""

SWITCHES_OFF = "switch off the guard's hooks"
REMOVES = "remove or change the guard's hooks"
BREAKS = "leave the file that holds the guard's hooks unreadable"


def holds_our_hooks(text: str) -> bool:
    return bool(_OUR_HOOK.search(text))


def harm_of(before: str, after: str) -> str | None:
    """What a change does to the guard, in words. The texts may be mere parts of the file."""
    old, new = _parsed(before), _parsed(after)
    if old is None or new is None:
        if len(_SWITCH.findall(after)) > len(_SWITCH.findall(before)):
            return SWITCHES_OFF
        if len(_OUR_HOOK.findall(after)) < len(_OUR_HOOK.findall(before)):
            return REMOVES
        return BREAKS if old is not None and holds_our_hooks(before) else None
    if set(_switches(new)) - set(_switches(old)):
        return SWITCHES_OFF
    return REMOVES if set(_our_hooks(old)) - set(_our_hooks(new)) else None


def withdraws_trust(before: str, after: str) -> bool:
    """Codex runs a hook only while `config.toml` holds its checksum, and it is not disabled."""
    old, new = (_table(_table(_parsed(text) or {}, "hooks"), "state") for text in (before, after))
    running = (key for key in old if _table(old, key).get("enabled") is not False)
    if any(_trust(old, key) != _trust(new, key) for key in running):
        return True
    return any(_table(new, key).get("enabled") is False for key in new.keys() - old.keys())


def _trust(state: dict[str, Any], key: str) -> tuple[object, object]:
    return _table(state, key).get("trusted_hash"), _table(state, key).get("enabled", True)


def names_a_switch(text: str) -> bool:
    return bool(_SWITCH.search(text))


def _parsed(text: str) -> dict[str, Any] | None:
    """JSON, with the comments that Gemini CLI allows, or else the TOML of Codex."""
    try:
        if text.lstrip()[:1] in ("{", "/"):
            found = json.loads(_STRING_OR_COMMENT.sub(lambda match: match[1] or "", text))
        else:
            from pisama._text.toml import parse_toml

            found = parse_toml(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _our_hooks(settings: dict[str, Any]) -> Iterator[str]:
    """Each with all that decides whether it runs: its event, its matcher and its options."""
    for event, groups in _table(settings, "hooks").items():
        for group in groups if isinstance(groups, list) else ():
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for hook in hooks if isinstance(hooks, list) else ():
                written = json.dumps(hook, sort_keys=True, default=str)
                if holds_our_hooks(written):
                    yield f"{event} {group.get('matcher') or '*'} {written}"


def _switches(settings: dict[str, Any]) -> Iterator[str]:
    yield from (key for key in ("disableAllHooks", "allowManagedHooksOnly") if settings.get(key))
    environment = _table(settings, "env")
    yield from (f"{key}={environment[key]}" for key in MOVES_OUR_FOLDERS if key in environment)
    for table, key in (
        ("hooksConfig", "enabled"),
        ("tools", "enableHooks"),
        ("features", "hooks"),
        ("features", "codex_hooks"),
    ):
        if _table(settings, table).get(key) is False:
            yield key
    for table in ("hooksConfig", "hooks"):
        listed = _table(settings, table).get("disabled")
        names = map(str, listed) if isinstance(listed, list) else ()
        yield from (name for name in names if "pisama" in name.lower())


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := settings.get(key), dict) else {}
