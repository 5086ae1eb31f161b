"""A command that is run again at once, with a single change."""

import shlex
from difflib import SequenceMatcher

from pisama.plugin.calls import Command
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import head, is_utility

_MOST_CHANGED_WORDS = 2


def amendment(fault: Fault, failed: Command, retry: Command, output: str) -> str | None:
    """The command up to its change, if that is what `output` objects to or a way to launch it."""
    old, new = failed.argv, retry.argv
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    changes = [each for each in opcodes if each[0] != "equal"]
    if len(changes) != 1 or len(opcodes) == 1 or is_utility(failed) or is_utility(retry):
        return None
    [(how, start, end, new_start, new_end)] = changes
    gone, added = old[start:end], new[new_start:new_end]
    if how == "delete" or max(len(gone), len(added)) > _MOST_CHANGED_WORDS:
        return None
    if start == 0:  # As in `fvm flutter test`.
        return shlex.join([*added, *head(failed)[len(gone) :]])
    if how == "insert":
        return shlex.join([*head(failed), *added]) if added[0].startswith("-") else None
    if len(gone) != 1 or len(added) != 1 or not _is_blamed(gone[0], fault, output):
        return None
    if gone[0] in head(failed):
        return shlex.join(new[:new_end])
    option = old[start - 1]
    return shlex.join([*head(failed), option, *added]) if option.startswith("-") else None


def _is_blamed(word: str, fault: Fault, output: str) -> bool:
    if fault.kind is Kind.NAME:
        return word == fault.word
    value = word.rpartition("=")[2]
    return f"'{value}'" in fault.error or (value != word and value in output)
