"""Commands that check work, such as tests and builds, and what their output says."""

import re

from pisama._model import Span, SpanStatus
from pisama._text.evidence import describe, excerpt

# Matched against the start of a command, after the programs that only launch it.
_KINDS = {
    "tests": r"\S*(?:test|\bspec\b|rspec)|(?:jest|mocha|ava|karma|cypress|tox|nox|phpunit|pest|bats"
    r"|behave|cucumber|prove|ginkgo|verify|check|ci)\b",
    "lint": r"\S*lint|(?:ruff|flake8|clippy|rubocop|biome|credo|vet|shellcheck|pre-commit)\b",
    "types": r"(?:mypy|(?:based)?pyright|(?:vue-)?tsc|type-?check|check[:-]types|dialyzer)\b",
    "build": r"(?:build|compile|package|assemble|javac|gcc|g\+\+|clang|rustc|ninja)(?![\w.])",
    "commit": r"git commit\b",
    "push": r"git push\b",
}
_LAUNCHERS = (
    r"(?:(?:python[\d.]*|node|ruby|php|java|bash|sh|uvx?|poetry|pipenv|pdm|hatch|npx|npm|pnpm|yarn"
    r"|bunx?|deno|bundle|rake|rails|artisan|composer|cargo|go|dotnet|swift|mix|mvnw?|gradlew?|sbt"
    r"|bazel|make|just|task|mise|turbo|nx|ng|next|vite|flutter|dart|zig|stack|cabal|lein|coverage"
    r"|playwright|manage\.py|run|exec|clean|(?:--filter|--workspace|-[Cw]|-pl|-cp) \S+|-\S+) )*"
)
_MENTIONS = "test spec lint build check tsc mypy jest pest unit mocha nox tox make mvn gradle push"
_FAILS = (
    r"[\n ][1-9]\d* (?:tests? |specs? )?(?:failed|failing|failures?|fail)\b(?! as expected)"
    r"|(?:Failures|Errors|Failed|\(failures|\(errors|[#\u2139] fail)[:= ] *[1-9]"
    r"|\n[ -]*(?:FAIL(?:ED|URES)?\b(?! Required test coverage)|not ok )"
    r"|BUILD FAIL|test result: FAILED"
)
# Passing tests may print these too.
_ERRORS = (
    r"[\n (][1-9]\d* errors?\b|\n(?:npm (?:ERR!|error) |make: \*\*\*|AssertionError|Traceback )"
    r"|error(?: TS\d+|\[E\d+\]):|\n(?:error|fatal): |Failed to compile"
)
_SIGNS = ("fail", "FAIL", "Fail", "rror", "not ok", "ERR!", "***")
_PASSES = (
    r"(?<![\w.])[1-9]\d* (?:tests? )?pass|[Pp]assed: +[1-9]|\n(?:ok|OK|PASS)\b|\b0 failures"
    r"|BUILD SUCCESS|[Tt]ests? passed"
)
_TAIL = 1500


def kinds_of(span: Span) -> set[str]:
    """Which of tests, lint, types, build, commit and push a call runs."""
    from pisama._shell import simple_commands

    kinds = set()
    for command in simple_commands(span.command or ""):
        line = " ".join([command.name, *command.args[:12]])[:300]
        if command.name in ("test", "pip") or command.args[-1:] in (("--version",), ("--help",)):
            continue
        rest = re.sub(f"^{_LAUNCHERS}", "", line)
        found = {kind for kind, pattern in _KINDS.items() if re.match(pattern, rest)}
        kinds |= found or ({"build"} if line == "make" else set())
    return kinds


def hides_failure(span: Span) -> bool:
    """A quick look at a call that did not fail: a pipe into `tail` hides the exit code."""
    if not (span.command and any(map(span.command[:300].__contains__, _MENTIONS.split()))):
        return False
    return any(map(span.output_text[-_TAIL:].__contains__, _SIGNS)) and check_failed(span)


def check_failed(span: Span) -> bool:
    """Whether a check failed, and not just a command beside it such as `grep`."""
    if shows_failures(span):
        return True
    piped = re.search(r"[|;\n]", (span.command or "").strip())
    if re.search(_ERRORS, tail(span)) and (span.failed or (piped and not shows_passes(span))):
        return True
    return span.status is SpanStatus.ERROR and not piped and not shows_passes(span)


def shows_failures(span: Span) -> bool:
    return bool(re.search(_FAILS, tail(span)))


def shows_passes(span: Span) -> bool:
    return bool(re.search(_PASSES, tail(span)))


def tail(span: Span) -> str:
    """The end of the output, where runners sum up, without colours."""
    return "\n" + re.sub(r"\x1b\[[\d;]*m", "", span.output_text[-_TAIL:])


def verdict(span: Span) -> str:
    """The line that best says what went wrong."""
    lines = [line for line in tail(span).splitlines() if line.strip()] or ["no output"]
    found = (x for sign in (_FAILS, _ERRORS) for x in reversed(lines) if re.search(sign, f"\n{x}"))
    return next(found, lines[-1]) if span.command else span.output_text


def outcome(span: Span) -> str:
    """A failed call and its error, as a part of a summary."""
    return f"`{excerpt(span.command or describe(span), 60)}` gave `{excerpt(verdict(span), 80)}`"
