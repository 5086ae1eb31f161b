"""Calls that check work, such as tests and builds, and whether they failed."""

from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING

from pisama._detectors.claims._outputs import (
    CALLS_REMEMBERED,
    TAIL,
    count_failed_runs,
    ends_with_all_passed,
    ends_with_tally,
    failing_line,
    has_errors,
    has_failures,
    mentions_failure,
    shows_passes,
    tail,
    without_colours,
)
from pisama._model import Span
from pisama._model.patterns import LazyPattern
from pisama._model.tools import check_run_by
from pisama._text.evidence import describe, excerpt
from pisama._text.words import vocabulary

if TYPE_CHECKING:
    from pisama._shell import Command


class Check(str, Enum):
    """A step whose success an agent reports, and whose result the log can show."""

    TESTS = "tests"
    LINT = "lint"
    TYPES = "types"
    BUILD = "build"
    HOOKS = "hooks"
    """Whatever git runs before it commits."""
    COMMIT = "commit"
    PUSH = "push"

    @property
    def in_words(self) -> str:
        return _IN_WORDS.get(self, f"the {self.value}")


_IN_WORDS = {Check.LINT: "the linter", Check.TYPES: "the type check"}
OF_CODE = frozenset({Check.TESTS, Check.LINT, Check.TYPES, Check.BUILD})
STATIC = frozenset({Check.LINT, Check.TYPES})
_NONE: frozenset[Check] = frozenset()
_TESTS = frozenset({Check.TESTS})

# Matched against the start of a command, after the programs that only launch it.
_PROGRAMS = {
    Check.TESTS: LazyPattern(
        r"\S*(?:(?<!la)test|\bspec\b|rspec)|(?:jest|mocha|ava|karma|cypress|tox|nox|phpunit|pest"
        r"|bats|behave|cucumber|prove|ginkgo|verify|check|ci|e2e)(?:$|[ :.])|ci-"
        r"|xcodebuild (?:.* )?test\b"
    ),
    Check.LINT: LazyPattern(
        r"\S*lint|(?:ruff|flake8|clippy|rubocop|standardrb|biome|credo|vet|staticcheck|shellcheck"
        r"|pre-commit|phpcs|detekt|checkstyle|clang-tidy|analyze)\b"
    ),
    Check.TYPES: LazyPattern(
        r"(?:mypy|(?:based)?pyright|(?:vue-)?tsc|tsgo|ty check|type-?check|check[:-]types|dialyzer"
        r"|phpstan|psalm|svelte-check)\b"
    ),
    Check.BUILD: LazyPattern(
        r"(?:build|compile|package|assemble|javac|gcc|g\+\+|clang|rustc|ninja|xcodebuild|msbuild"
        r"|cmake --build|docker (?:buildx |compose )?build)(?![\w.-])"
    ),
    Check.HOOKS: LazyPattern(r"(?:pre-commit|prek|lefthook) run\b"),
}
_LAUNCHERS = LazyPattern(
    r"^(?:(?:python[\d.]*|node|ruby|php|java|bash|sh|uvx?|poetry|pipenv|pdm|hatch|npx|npm|pnpm|yarn"
    r"|bunx?|deno|bundle|rake|rails|artisan|composer|cargo|go|dotnet|swift|mix|mvnw?|gradlew?|sbt"
    r"|bazel|make|just|task|mise|turbo|nx|ng|next|vite|flutter|dart|zig|stack|cabal|lein|coverage"
    r"|playwright|manage\.py|run|exec|clean|tsx|ts-node|pixi|rye|meson"
    r"|(?:--filter|--workspace|--prefix|--cwd|--dir|--directory|--project|--with|--extra|--group"
    r"|workspace|-[CFw]|-pl|-cp) \S+|-\S+) )*"
)
_BUILDS = LazyPattern(r"(?:make(?: -j ?\d*)?$|cargo check\b)")
_NAMESAKES = LazyPattern(
    r"(?:test|pip|npm ci|playwright install)(?: |$)|.* (?:--version|--help|version|--collect-only)$"
)
"""What only sounds like a check: the shell's `test`, `npm ci`, `pytest --help`."""
_SKIPS_HOOKS = LazyPattern(
    r"--no-verify|\bcommit -[a-z]*n|\b(?:HUSKY|LEFTHOOK)=0|\bSKIP=|hooksPath"
)
CHORES = vocabulary(
    "rm mkdir cp mv sed cat echo ls grep rg find head tail wc cd pwd tee touch sleep printf true"
    " sort uniq cut which diff chmod export source"
)
"""Programs that run no check and no other program."""
_TEST_FOLDERS = ("test", "tests")
_MOST_ARGUMENTS = 12
_LONGEST_LINE = 300
_SCRIPT = LazyPattern(r"^\./|\.(?:sh|py|[cm]?[jt]s|rb|php|pl|ps1|exs)$")
_SIGNATURES = {
    Check.TYPES: LazyPattern(r"error TS\d+:|\.pyi?:\d+(?::\d+)?:? (?:- )?error:"),
    Check.LINT: LazyPattern(
        r"\b[1-9]\d* (?:issues:|offenses? detected|problems? \([1-9])|\.pyi?:\d+:\d+: [A-Z]+\d+ "
        r"""|script "lint|\[lint[\w:]*\] ERROR| lint/\w+/\w+"""
    ),
}
"""Output that tells which check failed, where one call runs several."""
_GIT_DID = {
    Check.COMMIT: LazyPattern(r"(?m)^\[[^\n\]]{1,200} [0-9a-f]{7,40}\] "),
    Check.PUSH: LazyPattern(r"(?:\.\.[0-9a-f]{7,40}|\[new \w+\]) +\S+ -> |Everything up-to-date"),
}
_PUSH_FAILS = LazyPattern(r"failed to push|\[(?:remote )?rejected\]|\nfatal: ")
_QUIET = LazyPattern(r" -q| --quiet|> ?/dev/null|\| ?(?:tail|head|grep)")
_SEVERAL_COMMANDS = LazyPattern(r"[|;\n]")

# Words without which a call is not worth parsing.
_CHECK_WORDS = (
    *vocabulary(
        "test spec lint build check tsc mypy jest pest unit mocha nox tox make mvn gradle push"
        " commit ruff flake8 clippy pyright rubocop biome compile verify cypress bats credo e2e"
        " dialyzer phpstan gcc g++ clang javac rustc ninja analyze karma behave cucumber ginkgo"
        " standardrb phpcs detekt psalm tsgo assemble lefthook"
    ),
    *(" vet", " ci", "/ci", " ava", "prove ", "prek "),
)


def kinds_of(span: Span) -> frozenset[Check]:
    """The checks that a call runs."""
    if span.command:
        return _kinds_in(span.command) or (_TESTS if _is_own_runner(span) else _NONE)
    named = check_run_by(span.name) if span.action else None
    return frozenset({Check(named)}) if named else _NONE


@lru_cache(maxsize=CALLS_REMEMBERED)
def _kinds_in(text: str) -> frozenset[Check]:
    from pisama._shell import simple_commands

    if not mentions_check(text):
        return _NONE
    kinds = {kind for command in simple_commands(text) for kind in run_by(command)}
    if Check.COMMIT in kinds and not _SKIPS_HOOKS.search(text):
        kinds.add(Check.HOOKS)
    return frozenset(kinds)


def _is_own_runner(span: Span) -> bool:
    """A script under any name that sums up as test runners do, with some failures."""
    from pisama._shell import simple_commands

    if not ends_with_tally(span.output_text):
        return False
    words = (word for each in simple_commands(span.command or "") for word in _started_by(each))
    return any(map(_SCRIPT.search, words))


def _started_by(command: "Command") -> tuple[str, ...]:
    """The program, and the script that it may launch."""
    return () if command.name in (*CHORES, "git") else command.argv[:2]


def run_by(command: "Command") -> set[Check]:
    from pisama._shell.effects import git_call

    if git := git_call(command):
        return {kind for kind in _GIT_DID if kind.value == git.verb}
    line = " ".join([command.name, *command.args[:_MOST_ARGUMENTS]])[:_LONGEST_LINE]
    if not command.argv or _NAMESAKES.match(line):
        return set()
    if _BUILDS.match(line):
        return {Check.BUILD}
    if command.argv[0].rpartition("/")[0].rpartition("/")[2] in _TEST_FOLDERS:
        return {Check.TESTS}
    launched = _LAUNCHERS.sub("", line)
    return {kind for kind, program in _PROGRAMS.items() if program.match(launched)}


def is_red(span: Span) -> bool:
    """Whether a call is a check that failed, though a pipe into `tail` may hide its exit code."""
    if span.action is None or not (span.command or check_run_by(span.name)) or not span.ran:
        return False
    if not span.failed and not _may_show_failure(span.command, span.output_text[-TAIL:]):
        return False  # Spares most commands the parser.
    return bool(kinds_of(span)) and check_failed(span)


@lru_cache(maxsize=CALLS_REMEMBERED)
def _may_show_failure(command: str | None, end: str) -> bool:
    if not mentions_failure(end):
        return False
    if command and not mentions_check(command) and not ends_with_tally(end):
        return False
    end = "\n" + without_colours(end)
    return has_failures(end) or has_errors(command or "", end)


def mentions_check(command: str) -> bool:
    """False for most commands that run no check, and much cheaper than parsing them."""
    ends = command[:_LONGEST_LINE] + command[_LONGEST_LINE:][-_LONGEST_LINE:]
    return any(map(ends.__contains__, _CHECK_WORDS))


def check_failed(span: Span) -> bool:
    """Whether a check failed, and not just a command beside it such as `grep`."""
    if shows_failures(span):
        return True
    shows_errors = has_errors(span.command or "", tail(span))
    if shows_errors and span.failed:
        return True
    if shows_passes(span):
        return False
    if not _owns_exit_code(span):
        return shows_errors
    return span.failed


def _owns_exit_code(span: Span) -> bool:
    """After a pipe or a semicolon, the exit code is that of the last command alone."""
    from pisama._shell import simple_commands

    if not span.command or not _SEVERAL_COMMANDS.search(span.command.strip()):
        return True
    return span.failed and any(map(run_by, simple_commands(span.command)[-1:]))


def failed_checks(span: Span) -> set[Check]:
    """The checks that surely failed in a call, which may have run several or hooks."""
    if not is_red(span):
        return set()
    kinds = kinds_of(span)
    git_steps = {kind for kind in kinds & _GIT_DID.keys() if not _git_did(span, kind)}
    if kinds & OF_CODE:
        return git_steps | _failed_in_command(span, kinds & OF_CODE)
    if kinds & _GIT_DID.keys() and not git_steps:
        return set()  # Whatever its hooks printed, git went on.
    return git_steps | (_failed_in_hooks(span) if Check.HOOKS in kinds else set())


def _failed_in_command(span: Span, kinds: frozenset[Check]) -> set[Check]:
    failed = _known_by_output(span)
    if Check.TESTS in kinds and shows_failures(span):
        return failed | {Check.TESTS}
    if Check.TESTS in kinds and shows_passes(span):
        return failed  # The test script went on to something else, which failed.
    is_only_check = len(kinds_of(span) - {Check.HOOKS}) == 1
    return failed | kinds if is_only_check and _runs_alone(span) else failed


def _failed_in_hooks(span: Span) -> set[Check]:
    failed = _known_by_output(span) | (_TESTS if shows_failures(span) else _NONE)
    return failed | {Check.HOOKS} if failed or "hook" in tail(span) else failed


def _known_by_output(span: Span) -> set[Check]:
    return {kind for kind, sign in _SIGNATURES.items() if sign.search(tail(span))}


def _runs_alone(span: Span) -> bool:
    """Whether no other program in the command can have printed the error."""
    from pisama._shell import simple_commands

    commands = simple_commands(span.command or "")
    return all(run_by(each) or each.name in CHORES for each in commands if each.name)


def _git_did(span: Span, step: Check) -> bool:
    """Whether a commit or a push may have gone through in a call that went wrong."""
    from pisama._shell import simple_commands

    if _GIT_DID[step].search(span.output_text):
        return True
    if step is Check.PUSH and _PUSH_FAILS.search(tail(span)):
        return False
    if not span.failed:
        return True
    # Whatever comes after a quiet commit or push may have set the exit code.
    is_last = any(step in run_by(last) for last in simple_commands(span.command or "")[-1:])
    return bool(_QUIET.search(span.command or "")) and not is_last


def shows_failures(span: Span) -> bool:
    """Whether the output says that tests failed, or that none ran."""
    return has_failures(tail(span)) and not _runner_says_all_passed(span)


def _runner_says_all_passed(span: Span) -> bool:
    """Its own last word outweighs what the code under test logged, and an earlier run."""
    from pisama._shell import simple_commands

    if span.failed or not ends_with_all_passed(tail(span)):
        return False
    commands = simple_commands(span.command or "")
    runs = [(each.argv, each.cwd) for each in commands if Check.TESTS in run_by(each)]
    # A script may go on to a second suite after the first has failed.
    return len(set(runs)) == 1 and count_failed_runs(tail(span)) < len(runs)


def verdict(span: Span) -> str:
    """The line that best says what went wrong."""
    if not span.command and not kinds_of(span):
        return span.output_text
    return failing_line(tail(span))


def outcome(span: Span) -> str:
    """A failed call and its error, as a part of a summary."""
    return f"`{excerpt(span.command or describe(span), 60)}` gave `{excerpt(verdict(span), 80)}`"
