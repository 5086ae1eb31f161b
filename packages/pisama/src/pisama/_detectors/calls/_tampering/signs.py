"""Whether a call may touch the guard, without parsing it. A hook asks this of every call."""

import os

from pisama._model import Action, Live

NOTES = "guard_tampering"
"""Holds the names of the scripts that the agent has written, and that name the guard."""

_MAY_CHANGE_FILES = (Action.WRITE, Action.RUN, Action.WAIT, Action.FETCH, Action.OTHER)
_NAMES = ("pisama", "settings.json", "settings.local", "hooks.json", "config.toml", "uninstall")
_SWITCHES = ("disable hooks", "hooks disable", "disableallhooks")
_WORDS = _NAMES + _SWITCHES
_WRITERS = {
    *("rm", "mv", "cp", "ln", "tee", "sponge", "dd", "truncate", "install", "rsync", "chmod"),
    *("unlink", "shred", "trash", "rimraf", "-i", "-pi", "-i.bak", "--in-place", "-delete"),
}
_HARMLESS_REDIRECTS = (">&1", ">&2", ">/dev/null", "> /dev/null")
_SEPARATORS = str.maketrans(dict.fromkeys(";&|<>()=`", " ") | dict.fromkeys("'\"\\"))
_LONGEST_LINE = 4_000
_LONGEST_PATH = 500


def names_the_guard(text: str) -> bool:
    return any(map(text.lower().__contains__, _WORDS))


def may_touch_the_guard(live: Live) -> bool:
    span = live.span
    if span.action not in _MAY_CHANGE_FILES:
        return False
    text = span.command or span.input_text
    if names_the_guard(text) or any(name in text for name in live.notes.get(NOTES, ())):
        return True
    if span.command:
        line = text[:_LONGEST_LINE].translate(_SEPARATORS)
        words = line.split()
        if line != text and names_the_guard(line):
            return True
        if _WRITERS.isdisjoint(words) and not _redirects(text):
            return False
        if any("*" in word or "?" in word for word in words):
            return True
        paths = _paths_among(words, span.cwd or "")
    else:
        values = [span.path] if span.path else (span.input_data or {}).values()
        paths = [each for each in values if isinstance(each, str) and len(each) < _LONGEST_PATH]
    from pisama._detectors.calls._tampering.own_files import leads_to_own_file

    return leads_to_own_file(live, paths)


def _redirects(text: str) -> bool:
    return ">" in text and text.count(">") > sum(map(text.count, _HARMLESS_REDIRECTS))


def _paths_among(words: list[str], cwd: str) -> list[str]:
    """The working folder, and the words that may be paths. Each `cd` counts for those after it."""
    from pisama._detectors.calls._tampering.own_files import expanded

    paths, folder, previous = {cwd: None}, cwd, ""
    for word in words:
        path = expanded(word, folder)
        if "/" in word or os.path.lexists(path):
            paths[path] = None
        folder, previous = path if previous == "cd" else folder, word
    return list(paths)
