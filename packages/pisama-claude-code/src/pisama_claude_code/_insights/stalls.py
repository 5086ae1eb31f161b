"""Calls that take no time, and waited for minutes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pisama.plugin import UNTIMED, Action, Issue, Span, SpanStatus, Trace, excerpt
from pisama.plugin.commands import count
from pisama_claude_code._insights.lesson import is_plain_code, lesson
from pisama_claude_code._insights.sightings import History, Sighting, place

if TYPE_CHECKING:
    from pisama.plugin.calls import Command

_LEAST_SECONDS = 120
_MOST_SECONDS = 1_800
"""Of a wait that lasted the night, the user lost less than the night."""
_LEAST_STALLS = 3
_MOST_RULES = 3

_ON_FILES = (Action.READ, Action.WRITE)
_READ_ONLY = {
    *("cat", "head", "tail", "ls", "wc", "pwd", "grep", "stat", "which", "echo"),
    *("git status", "git diff", "git log", "git show", "git blame", "git rev-parse"),
    *("git ls-files", "gh pr view", "gh pr list", "gh pr diff", "gh issue view", "gh issue list"),
    *("gh run view", "gh run list"),
}
"""Commands for which an allow rule may be proposed."""
_SEARCHING = {"grep", "rg", "find"}
_QUICK = {
    *_READ_ONLY,
    *_SEARCHING,
    *("cd", "sed", "awk", "cut", "sort", "uniq", "tr", "od", "jq", "printf", "true", "["),
    *("mkdir", "rmdir", "mv", "touch", "chmod", "git add", "git mv", "git rm", "git branch"),
    *("git checkout", "git switch", "git stash", "git config", "git cat-file", "git restore"),
}
_LOOP = re.compile(r"\b(?:while|until)\b|/dev/(?:stdin|u?random|zero)")
_FOLLOWS = re.compile(r"-[a-zA-Z\d]*[fF]|--follow|--watch")
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR]|--recursive")
_UNCOVERED = re.compile(r"[$`<(){}]|>(?!&\d|\s*/dev/null)|--output")
"""Claude Code asks about substitutions and redirections whatever the rules say."""


class Stall(Sighting, kw_only=True):
    tool: str
    """For the shell, the first program."""
    result_line: int | None = None
    rule: str = ""
    """The allow rule that covers the call, if it only reads."""

    def figures(self) -> dict[str, object]:
        return {"result_line": self.result_line}


def take(trace: Trace) -> list[Stall]:
    """Calls that wait together count once, and none counts while a slow one runs beside it."""
    long = defaultdict(list)
    for call in trace.calls:
        if _seconds(call) > _LEAST_SECONDS:
            long[call.agent_id].append(call)
    waits = (calls for own in long.values() for calls in _overlapping(own))
    stalls = [call for calls in waits if all(map(_is_quick, calls)) for call in calls]
    longest = (max(calls, key=_seconds) for calls in _overlapping(stalls))
    return [
        Stall(
            at=place(trace, call),
            seconds=min(_seconds(call), _MOST_SECONDS),
            note=f"its result came {_seconds(call) / 60:,.0f} min later",
            tool=excerpt(_program(call), 30),
            result_line=call.result_line,
            rule=_allow_rule(call.command or ""),
        )
        for call in longest
    ]


def lessons(history: History, stalls: list[Stall]) -> Iterator[Issue]:
    if not (stalls and (history.keep_all or _is_worth_telling(history, stalls))):
        return
    change = "Add a `Notification` hook for `permission_prompt`, so that you hear when one waits."
    if rules := _best_rules(stalls):
        listed = ", ".join(f"`{rule}`" for rule in rules)
        covered = sum(stall.rule in rules for stall in stalls)
        change = f"In /permissions, allow the read-only {listed}: {covered} of these calls."
    tool, times = Counter(stall.tool for stall in stalls).most_common(1)[0]
    mostly = f" ({times} of `{tool}`)" if times > max(len(stalls) / 4, 1) else ""
    yield lesson(
        history,
        "stall",
        "",
        stalls,
        summary=f"{count(len(stalls), 'instant call')}{mostly} waited for minutes, likely on a "
        "permission prompt",
        change=change,
        confidence=0.7,
        basis="From each call to its result, and at most 30 min for one wait.",
        allow_rules=rules,
    )


def _is_worth_telling(history: History, stalls: list[Stall]) -> bool:
    """Ten minutes in a few sessions are, and in a hundred they are not."""
    is_habit = len(stalls) >= _LEAST_STALLS or _total(stalls) > _MOST_SECONDS
    return is_habit and _total(stalls) >= min(max(600, 60 * len(history.sessions)), 3_600)


def _best_rules(stalls: list[Stall]) -> list[str]:
    """None unless they answer for a good part of the time."""
    seconds: dict[str, float] = defaultdict(float)
    for stall in stalls:
        seconds[stall.rule] += stall.seconds if stall.rule else 0
    rules = sorted(filter(None, seconds), key=lambda rule: (-seconds[rule], rule))[:_MOST_RULES]
    return rules if sum(map(seconds.__getitem__, rules)) >= _total(stalls) / 3 else []


def _total(stalls: list[Stall]) -> float:
    return sum(stall.seconds for stall in stalls)


def _seconds(call: Span) -> float:
    return (call.duration_ms or 0) / 1000 if call.timed else 0


def _overlapping(calls: list[Span]) -> Iterator[list[Span]]:
    group: list[Span] = []
    end = UNTIMED
    for call in sorted(calls, key=lambda call: call.start_time):
        if group and call.start_time >= end:
            yield group
            group = []
        group.append(call)
        end = max(end, call.end_time or end)
    if group:
        yield group


def _is_quick(call: Span) -> bool:
    """A call that the user rejected had a prompt that was worth its wait."""
    from pisama.plugin.calls import simple_commands

    if call.status not in (SpanStatus.OK, SpanStatus.ERROR) or "timed out" in _error_of(call):
        return False
    if call.action is Action.SEARCH:
        return _is_inside(call.path or ".", call)
    if not call.command:
        return call.action in _ON_FILES
    commands = simple_commands(call.command)
    is_plain = bool(commands) and not _LOOP.search(call.command)
    return is_plain and all(_is_quick_command(command, call) for command in commands)


def _program(call: Span) -> str:
    from pisama.plugin.calls import simple_commands

    names = (command.name for command in simple_commands(call.command or ""))
    return next((name for name in names if name not in ("", "cd")), call.name)


def _error_of(call: Span) -> str:
    return call.output_text[:200].lower() if call.failed else ""


def _is_quick_command(command: "Command", call: Span) -> bool:
    name = _name_in(_QUICK, command)
    if command.remote or not set(command.wrappers) <= {"rtk"} or (command.argv and not name):
        return False
    if name == "tail" or name.startswith("gh"):
        return not any(map(_FOLLOWS.match, command.args))
    if name in _SEARCHING and (name != "grep" or any(map(_RECURSIVE.match, command.args))):
        places = (command.path(word) for word in (".", *command.args) if word[:1] in "/~$.")
        return all(_is_inside(path, call) for path in places)
    return True


def _is_inside(path: str, call: Span) -> bool:
    """A search of the home folder or of the whole disk does take minutes."""
    is_relative = not path.startswith(("/", "~", "$", ".."))
    return is_relative or f"{path}/".startswith(f"{call.cwd}/")


def _name_in(names: set[str], command: "Command") -> str:
    from pisama.plugin.calls import git_call

    git = git_call(command)
    words = ["git", git.verb] if git else [command.name, *command.args[:2]]
    starts = (" ".join(words[:length]) for length in (1, 2, 3))
    return next((start for start in starts if start in names), "")


def _allow_rule(line: str) -> str:
    """A rule is matched against the command as it was typed, with any wrapper and `-C`."""
    from pisama.plugin.calls import simple_commands

    names = [_name_in(_READ_ONLY, command) for command in simple_commands(line)]
    if not (names and all(names)) or _UNCOVERED.search(line):
        return ""
    start = re.escape(names[0]).replace("git\\ ", r"git (?:-C [\w./~-]+ )?")
    found = re.match(rf"(?:rtk )?{start}(?=\s|$)", line.strip())
    rule = f"Bash({found[0]}:*)" if found else ""
    return rule if is_plain_code(rule) else ""
