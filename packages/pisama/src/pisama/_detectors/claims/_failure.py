"""A check that is red, here or in CI, and the files and tests that its output blames."""

from functools import cached_property

from pisama._detectors.claims import _checks, _outputs
from pisama._detectors.claims._checks import Check
from pisama._detectors.teams._briefs import basename
from pisama._model import Span
from pisama._model.patterns import LazyPattern

_ASKS_CI = ("gh pr checks", "gh run view", "gh run watch")
_RED_JOB = LazyPattern(
    r"(?m)^(?:([^\t\n]{1,80})\tfail\t|X ([^\n]{1,80}) in \d|([^\t\n]{1,80})\t[^\n]*##\[error\])"
)
_CHECK_NAMES = {
    Check.TESTS: LazyPattern(r"(?i)\b(?:py|vi|unit)?tests?\b|\bspecs?\b|\bjest\b"),
    Check.LINT: LazyPattern(r"(?i)lint|\b(?:ruff|clippy|rubocop|biome)\b"),
    Check.TYPES: LazyPattern(r"(?i)\btype[- ]?(?:check|error)|\b(?:tsc|mypy|pyright)\b"),
    Check.BUILD: LazyPattern(r"(?i)\bbuild\b|\bcompil"),
}
"""How a job in CI, or a person, names a check."""
_BLAMES = LazyPattern(
    r"(?i)fail|error|not ok|panic|[\u2715\u2717\u2718\u00d7\u25cf]|^\s*\d+\) |\w[:(]\d"
)
_PASSING_LINE = LazyPattern(r"\bPASS(?:ED)?\b|[\u2713\u2714]|\(pass\)|\.\.\. ok$|^=== ")
_TEST_CLASS = LazyPattern(r"[A-Z]\w+Tests?(?=\.)|test_\w+(?=\.py)")
_LONGEST_LINE = 400


class Failure:
    def __init__(self, span: Span, checks: set[Check], *, in_ci: bool = False) -> None:
        self.span = span
        self.checks = checks
        self.in_ci = in_ci

    @cached_property
    def output(self) -> str:
        return _outputs.without_colours(self.span.output_text or self.span.input_text)

    @cached_property
    def _blaming_lines(self) -> str:
        lines = (line[:_LONGEST_LINE] for line in self.output.split("\n"))
        return "\n".join(x for x in lines if _BLAMES.search(x) and not _PASSING_LINE.search(x))

    @property
    def verdict(self) -> str:
        """The line that best shows the failure."""
        if job := self.in_ci and _RED_JOB.search(self.output):
            return job[0]
        return _checks.verdict(self.span) if self.span.action else self.output

    @property
    def check_command(self) -> str | None:
        """The command that ran the check, without the pipes and other commands round it."""
        from pisama._shell import simple_commands

        commands = simple_commands(self.span.command or "")
        return next((" ".join(x.argv) for x in commands if _checks.run_by(x) & self.checks), None)

    def blames(self, name: str) -> bool:
        return bool(name) and name in self._blaming_lines

    def blames_file(self, path: str) -> bool:
        """Linters put a file's name on a line of its own, and Java's runners name its class."""
        name = basename(path)
        if Check.TESTS not in self.checks:
            return bool(name) and name in self.output
        test_class = _TEST_CLASS.match(name)
        return self.blames(test_class[0] if test_class else name)


def failure_in(call: Span) -> Failure | None:
    if call.command and any(map(call.command.__contains__, _ASKS_CI)):
        jobs = " ".join("".join(found) for found in _RED_JOB.findall(call.output_text))
        checks = checks_named_in(jobs)
        return Failure(call, checks, in_ci=True) if checks else None
    if not _checks.is_red(call):
        return None
    checks = _checks.failed_checks(call) - {Check.COMMIT, Check.PUSH}
    return Failure(call, checks) if checks else None


def checks_named_in(text: str) -> set[Check]:
    return {check for check, name in _CHECK_NAMES.items() if name.search(text)}
