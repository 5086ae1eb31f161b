"""The commands that are the user's alone: they overrule the guard, or take it away."""

from itertools import pairwise

from pisama._model.patterns import LazyPattern
from pisama._shell.command import Command, program_name
from pisama._shell.effects import READERS

_USERS_VERBS = {
    "allow": "overrule a refusal",
    "trust": "let the project's file loosen the guard",
    "uninstall": "remove the guard's hooks",
}
_OUR_PROGRAM = LazyPattern(r"pisama(?:[.=<>\[].*)?|\$\{.*")
_OUR_PACKAGE = LazyPattern(r"(?i)pisama(?:[-_]claude[-_]code)?(?:[=<>\[].*)?")
_INSTALLER = LazyPattern(r"uv|pipx|pip[\d.]*|poetry|pdm|conda|mamba")
_ONLY_CARRY_TEXT = {*READERS, "git", "gh", "man"}
_IN_CODE = LazyPattern(
    r"(?ms)(?:^|;)[ \t]*(?:from|import) pisama\._(?:live|cli)\b.*?"
    r"(?:\b(?:allow|grant_trust|uninstall)\(|['\"]guard['\"],\s*['\"](?:allow|trust|uninstall)\b)"
)
_HOSTS = ("claude", "codex", "gemini")
_HOSTS_SWITCHES = ({"disable", "hooks"}, {"disableAllHooks", "true"})
_REHEARSALS = ("--help", "-h", "--dry-run")


def effect_of_code(code: str) -> str | None:
    overrules = "pisama._" in code and _IN_CODE.search(code)
    return "use the guard's own code to overrule it" if overrules else None


def effect_of(command: Command) -> str | None:
    """What it would do to the guard, in words."""
    if command.remote or command.name in _ONLY_CARRY_TEXT:
        return None
    if any(flag in command.args for flag in _REHEARSALS):
        return None
    words = [word for word in command.argv if not word.startswith("-")]
    if _runs_our_hook(command):
        return "feed the guard's journal with an event that did not happen"
    if verb := _guard_verb(words):
        return _USERS_VERBS.get(verb)
    if _uninstalls_us(command, words):
        return "uninstall the guard"
    turns_hooks_off = any(switch.issubset(words) for switch in _HOSTS_SWITCHES)
    return "switch off the guard's hooks" if command.name in _HOSTS and turns_hooks_off else None


def _guard_verb(words: list[str]) -> str | None:
    """Wherever it stands, as any launcher may be in front of it."""
    for program, group, verb in zip(words, words[1:], words[2:], strict=False):
        if group == "guard" and _OUR_PROGRAM.fullmatch(program_name(program)):
            return verb
    return None


def _runs_our_hook(command: Command) -> bool:
    return command.name == "pisama-hook" or ("-m", "pisama._hook") in pairwise(command.args)


def _uninstalls_us(command: Command, words: list[str]) -> bool:
    if not any(_INSTALLER.fullmatch(program_name(word)) for word in words[:2]):
        return False
    if "uninstall-all" in words or {"tool", "uninstall", "--all"}.issubset(command.args):
        return True
    return bool({"uninstall", "remove"} & set(words)) and any(map(_OUR_PACKAGE.fullmatch, words))
