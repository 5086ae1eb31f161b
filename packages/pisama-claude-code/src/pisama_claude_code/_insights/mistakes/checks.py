"""The few causes for which a test run, a linter or a commit hook fails again and again."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from pisama.plugin import Action, LazyPattern, Span, SpanStatus
from pisama.plugin.calls import Command, git_call
from pisama.plugin.failures import (
    OF_CODE,
    Check,
    is_red,
    kinds_of,
    run_by,
    verdict,
    without_colours,
)
from pisama_claude_code._insights.mistakes.model import Fault, Kind
from pisama_claude_code._insights.mistakes.words import (
    commands_of,
    head,
    is_utility,
    main_command,
    named,
    shows_text,
)


class _Sign(NamedTuple):
    """What a formatter says when it only checks."""

    words: str
    formatter: str = ""
    """The command that mends it, if that is the same in every project."""
    only_if: LazyPattern | None = None


_UNFORMATTED = (
    _Sign("Formatter would have printed", "biome check --write"),
    _Sign(" format ━━", "biome check --write"),
    _Sign("organizeImports ", "biome check --write"),
    _Sign("imports and exports are not sorted", "biome check --write"),
    _Sign("Code style issues found", "prettier --write ."),
    _Sign("  prettier/prettier", "eslint --fix ."),
    _Sign(
        "potentially fixable",
        "eslint --fix .",
        LazyPattern(r"\(([1-9]\d*) errors?, \d+ warnings?\)\s+\1 error"),
    ),
    _Sign("Would reformat: ", "ruff format"),
    _Sign("I001 [*]", "ruff check --fix"),
    _Sign("[*]", "ruff check --fix", LazyPattern(r"Found (\d+) errors?\.\s+\[\*\] \1 fixable")),
    _Sign("would reformat ", "black ."),
    _Sign("would be reformatted", "ruff format"),
    _Sign("Imports are incorrectly sorted", "isort ."),
    _Sign("Diff in ", "cargo fmt", LazyPattern(r"Diff in \S+\.rs")),
    _Sign("is not properly formatted (gofmt)", "gofmt -w ."),
    _Sign("is not `gofmt`-ed", "gofmt -w ."),
    _Sign("[Correctable] Layout/", "rubocop -a"),
    _Sign(
        "correctable", "rubocop -a", LazyPattern(r" (\d+) offenses? detected, \1 offenses? auto")
    ),
    _Sign("mix format failed", "mix format"),
    _Sign("error WHITESPACE:", "dotnet format"),
    _Sign("error IMPORTS:", "dotnet format"),
    _Sign("PHPCBF CAN FIX", "phpcbf"),
    _Sign("files were modified by this hook", "pre-commit run"),
    _Sign(" style issue", only_if=LazyPattern(r"FAIL .* \d+ style issue")),
    _Sign("files that can be fixed", only_if=LazyPattern(r"Found [1-9]\d* of ")),
    _Sign("had format violations"),
    _Sign("code should be clang-formatted"),
    _Sign("Source input did not pass lint"),
    _Sign("not properly formatted"),
    _Sign("is not formatted"),
    _Sign("are not formatted"),
    _Sign("need formatting"),
    _Sign("needs formatting"),
)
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


def known_cause(call: Span, *, has_failed: bool) -> Fault | None:
    start = (call.command or "")[:_TELLING_START]
    if not (has_failed or any(map(start.__contains__, (*_MAY_CHECK_STYLE, "lint", "commit")))):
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
    signs = (each for each in _UNFORMATTED if each.words in output)
    sign = next((each for each in signs if not each.only_if or each.only_if.search(output)), None)
    if sign is None or (command := checker_in(commands := commands_of(call))) is None:
        return None
    if is_utility(command) or formats(command):
        return None
    if not call.failed and (shows_text(commands) and not run_by(command)):
        return None
    if not call.failed and git_call(command) and _COMMITTED.search(output):
        return None
    line = _line_at(output, output.index(sign.words)).rstrip("━ ")
    subject = named(command, call) + (" --check" if "--check" in command.args else "")
    return Fault(Kind.UNFORMATTED, "", subject, line, command, detail=sign.formatter)


def _foreign_files(call: Span, output: str) -> Fault | None:
    """Tests or a linter went into copies of the project, build output or others' code."""
    if not (kinds := kinds_of(call)):
        return None
    lints = kinds == {Check.LINT}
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
