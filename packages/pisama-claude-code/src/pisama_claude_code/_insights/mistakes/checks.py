"""The few causes for which a test run, a linter or a commit hook fails again and again."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from pisama.plugin import Action, LazyPattern, Span, SpanStatus
from pisama.plugin.calls import Command, git_call
from pisama.plugin.failures import OF_CODE, Check, is_red, kinds_of, mentions_check, run_by, verdict, without_colours
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import (
    commands_of,
    head,
    is_utility,
    main_command,
    named,
    shows_text,
)

# What a formatter says when it only checks, and the command that mends it.
_UNFORMATTED = {
    r"Formatter would have printed| format ━━": "biome check --write",
    r"organizeImports |imports and exports are not sorted": "biome check --write",
    r"Code style issues found|prettier/prettier": "prettier --write .",
    r"Would reformat: ": "ruff format",
    r"would reformat ": "black .",
    r"Imports are incorrectly sorted": "isort .",
    r"\b(?:I001|W29[123]) \[\*\]": "ruff check --fix",
    r"Found (\d+) errors?\.\s+\[\*\] \1 fixable": "ruff check --fix",
    r"\((\d+) errors?, \d+ warnings?\)\s+(?!0)\1 errors? and .* fixable": "eslint --fix",
    r"(\d+) offenses? detected, \1 offenses? auto-?correctable": "rubocop -a",
    r"Diff in \S+\.rs": "cargo fmt",
    r"is not (?:properly formatted \(gofmt\)|`gofmt`-ed)": "gofmt -w .",
    r"is not (?:properly formatted|`\w+`-ed)": "",
    r"\[Correctable\] Layout/": "rubocop -a",
    r"had format violations|spotless(?::a|A)pply' to fix": "",
    r"mix format failed|--check-formatted\.": "mix format",
    r"error (?:WHITESPACE|FINALNEWLINE|IMPORTS):": "dotnet format",
    r"PHPCBF CAN FIX": "phpcbf",
    r"\d+ style issues?\b|files that can be fixed": "",
    r"code should be clang-formatted|Source input did not pass lint": "",
    r"files? requires? formatting": "",
    r"files were modified by this hook": "pre-commit run",
    r"(?i:(?:files?|code) (?:is |are )?(?:not formatted|needs? (?:re)?formatting))": "",
}
_WORDS_OF_STYLE = (
    *("ormat", "style", "sorted", "organizeImports", "prettier/", "[*]", "Diff in", "`-ed", "fix"),
    *("orrectable", "WHITESPACE", "FINALNEWLINE", "IMPORTS", "FIX", "pass lint", "modified by"),
)
"""Each of those holds one of these, which are much quicker to look for."""
_SIGNS = [(LazyPattern(sign), formatter) for sign, formatter in _UNFORMATTED.items()]
_FORMATS = LazyPattern(
    r"fmt\b|format|[Ff]ix\b|--write|[Aa]pply\b|\b(?:black|isort|pint|phpcbf|gofumpt|goimports)\b"
    r"|(?:rubocop|standardrb) .*(?:-[aA]\b|--auto-?correct)"
)
_ONLY_CHECKS = LazyPattern(
    r"[Cc]heck(?!.*--(?:fix|write|apply))|--diff|--dry-run|verify|--test| -l\b(?!.* -w)"
    r"|format[= ]json"
)
_MAY_CHECK_STYLE = ("fmt", "format", "prettier", "black", "isort", "spotless", "pint", "fixer")
_STEPS_TO_MEND = 5
_TELLING_START = 200
_COMMITTED = LazyPattern(r"(?m)^\[[^\n\]]{1,200} [0-9a-f]{7,40}\] ")

_COPIES = r"\.claude/worktrees|\.?worktrees|\.?te?mp|clones|\.direnv|\.stryker-tmp|backups?"
_BUILT = r"dist|build|out|target|\.next|_build|coverage"
_INSTALLED = r"node_modules|vendor|third[_-]party|\.?venv|site-packages|deps|\.tox|\.cache"
_FOREIGN_FILE = LazyPattern(
    r"(?m)^(?:[ _]*(?:FAIL(?:ED)?|ERROR(?: collecting)?|rspec|at|[\u276f\u00d7]) +)?"
    rf"(?:\./)?(?P<folder>(?:[\w.-]+/){{0,3}}?(?:{_COPIES}|{_BUILT}|(?P<installed>{_INSTALLED}))"
    rf"(?:/(?:{_COPIES}))?)"
    r"/(?P<file>[\w./@-]+\.\w+)"
)
_TEST_FILE = LazyPattern(r"[._](?:test|spec)\.\w+$|(?:^|/)test_\w+\.py$|Tests?\.\w+$")
_DIAGNOSTIC = LazyPattern(
    r"(?m)^(?P<file>[\w./-]+\.\w+)[:(][\d:,]+\)?:? (?:- )?error:? ?(?P<message>.{10,120})"
)
_FAILED_TEST = LazyPattern(
    r"(?m)^\s*(?:FAILED (\S+::\S+)|--- FAIL: (\S+)|test (\S+) \.\.\. FAILED|rspec \S+ # (.+)"
    r"|\(fail\) (.+?)(?: \[[\d.]+m?s\])?$|FAIL +(\S+\.\w+ > .+)|(?:FAIL|ERROR): (test\w+ \(\S+\))"
    r"|\[ERROR\] +(\w+Test\.\w+)|(\w+ > .+) FAILED$|Failed (\w+\.[\w.]+) \[|\d+\) (test .+ \(\S+\))"
    r"|\d+\) ([\w\\]+Test::\w+)|Test Case '(.+)' failed)"
)


def known_cause(call: Span) -> Fault | None:
    text = call.command or ""
    checks_style = any(map(text.__contains__, _MAY_CHECK_STYLE))
    if not (checks_style or mentions_check(text)):
        return None
    has_failed = call.failed or is_red(call)
    if not (has_failed or checks_style or "lint" in text or "commit" in text):
        return None
    output = without_colours(call.output_text)
    return (_foreign_files(call, output) if has_failed else None) or _unformatted(call, output)


def mended_by_formatter(calls: Sequence[Span], position: int) -> Fault | None:
    """Whatever a check printed: the agent ran a formatter and nothing else, and then it passed."""
    failed, *later = calls[position : position + _STEPS_TO_MEND]
    if not any(_FORMATS.search((each.command or "")[:_TELLING_START]) for each in later[:2]):
        return None
    if not (kinds_of(failed) & {Check.LINT, Check.HOOKS} and is_red(failed)):
        return None
    if (checker := checker_in(commands_of(failed))) is None or formats(checker):
        return None
    has_formatted = False
    for call in takewhile(lambda each: each.action is not Action.WRITE, later):
        for command in commands_of(call):
            if head(command) == head(checker) and not formats(command):
                passes = call.status is SpanStatus.OK and not is_red(call)
                fault = Fault(
                    Kind.UNFORMATTED, "", named(checker, failed), verdict(failed), checker
                )
                return fault if has_formatted and passes else None
            has_formatted |= formats(command)
    return None


def formats(command: Command) -> bool:
    """Whether it rewrites files into their style."""
    text = " ".join([command.name, *command.args[:6]])
    if is_utility(command) or command.name in ("git", "gh", "docker", "kubectl"):
        return False
    return bool(_FORMATS.search(text)) and not _ONLY_CHECKS.search(text)


def checker_in(commands: list[Command]) -> Command | None:
    """The command that judges the style: a linter, or else git through its hooks."""
    by_kind = {kind: each for each in reversed(commands) for kind in run_by(each)}
    for kind in (Check.LINT, Check.HOOKS, Check.COMMIT, Check.PUSH):
        if kind in by_kind:
            return by_kind[kind]
    styling = (each for each in commands if any(word in each.text for word in _MAY_CHECK_STYLE))
    return next((each for each in styling if not is_utility(each)), main_command(commands))


def _unformatted(call: Span, output: str) -> Fault | None:
    if not any(map(output.__contains__, _WORDS_OF_STYLE)):
        return None
    signs = ((found, formatter) for sign, formatter in _SIGNS if (found := sign.search(output)))
    found, formatter = next(signs, (None, ""))
    if found is None or (command := checker_in(commands := commands_of(call))) is None:
        return None
    if is_utility(command) or formats(command):
        return None
    if not call.failed and (shows_text(commands) and not run_by(command)):
        return None
    if not call.failed and git_call(command) and _COMMITTED.search(output):
        return None
    line = _line_at(output, found.start()).rstrip("━ ")
    return Fault(Kind.UNFORMATTED, "", named(command, call), line, command, detail=formatter)


def _foreign_files(call: Span, output: str) -> Fault | None:
    """Tests or a linter went into copies of the project, build output or others' code."""
    lints = kinds_of(call) == {Check.LINT}
    found = [
        each
        for each in _FOREIGN_FILE.finditer(output)
        if _TEST_FILE.search(each["file"]) or (lints and not each["installed"])
        if each["folder"].rpartition("/")[2] + "/" not in (call.command or "")
    ]
    if not found:
        return None
    folder, _ = Counter(each["folder"] for each in found).most_common(1)[0]
    checkers = (each for each in commands_of(call) if run_by(each))
    if (command := next(checkers, None)) is None:
        return None
    line = _line_at(output, next(each for each in found if each["folder"] == folder).start())
    what = "The linter" if lints else "The test run"
    return Fault(Kind.FOREIGN_FILES, folder, folder, line, command, detail=what)


def first_failure(call: Span) -> Fault | None:
    """Only a test or a diagnostic that comes first in session after session is a lesson."""
    if not is_red(call):
        return None
    if (
        command := next((each for each in commands_of(call) if run_by(each) & OF_CODE), None)
    ) is None:
        return None
    output, runner = without_colours(call.output_text), named(command, call)
    if found := _FAILED_TEST.search(output):
        name = found[found.lastindex or 0].strip()
        if name.rpartition(":")[2] in (call.command or ""):
            return None  # The agent is at work on this very test.
        return Fault(Kind.SAME_TEST, name, name, found[0].strip(), command, detail=runner)
    if found := _DIAGNOSTIC.search(output):
        key = f"{found['file']} {found['message']}"
        return Fault(
            Kind.SAME_DIAGNOSTIC, key, found["file"], found["message"], command, "", runner
        )
    return None


def _line_at(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0].strip()
