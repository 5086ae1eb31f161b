"""What the output of tests, linters and builds says."""

from functools import lru_cache

from pisama._model import Span
from pisama._model.patterns import AnyPattern, LazyPattern

_LONGEST_LINE = 300

_FAILURES = AnyPattern(
    # Not "task 1 failed", but "Tests 1 failed".
    r"""[1-9](?<=[\n ("'].)(?!(?<=[a-ce-rt-z] .)\d* failed)"""
    r"\d* (?:tests? |specs? |cases? |checks? )?(?:failed|failing|failures?|fail|FAILED)"
    r"\b(?! as expected| (?:to|with|attempts?|requests?|jobs?)\b)",
    r"(?:Failures|Errors|Failed|FAILED|\(failures|\(errors|# fail|\u2139 fail)[:= ] *[1-9]",
    r"""fail(?<=["']fail)(?:ed|ures)["']: ?[1-9]""",
    r"passed(?<!\wpassed), [1-9]\d* errors?\b",
    r"\n[ \[-]*(?:FAIL(?:ED|URES)?\b(?! Required test coverage|[:= ] *0\b)|not ok )",
    "BUILD FAIL",
    "test result: FAILED",
    r"FAILURES(?<!\wFAILURES) DETECTED",
    r"TEST(?<!\wTEST)S? FAILED",
    r"ome tests failed(?<=\b[Ss]ome tests failed)",
    r"MISMATCH(?<=\sMISMATCH)(?:ES)?\s*(?:\n|$)",
)
_ERRORS = AnyPattern(
    r"[1-9](?<=[\n (].)(?<!ixed .)\d* errors?\b(?! \(\d+ fixed, 0 remaining)",
    r"error(?: TS\d+|\[E\d+\]):",
    r"\n(?:npm (?:ERR!|error) |make: \*\*\*|error: script )",
    "Failed to compile",
    "ERROR: failed to (?:solve|build)",
    "ERROR task failed",
    "ELIFECYCLE",
    r"\.go:\d+:\d+: ",
    r":\d+: error: ",
    r"[1-9](?<!\w.)\d* (?:issues:|offenses? detected)",
)
"""How compilers, linters and the programs that launch them report errors."""
_LOGGED_ERRORS = LazyPattern(r"\n(?:AssertionError|Traceback |(?:error|fatal): )")
"""A check that ends well may print these on its way."""
_ENDS_WELL = LazyPattern(r"(?i)built in|successfully|build (?:complete|succe)|all checks passed")
_ECHOED_EXIT_CODE = LazyPattern(r"\n(?:EXIT|STATUS|[Ee]xit)\w*(?: code)?[=:] ?[1-9]")
_PASSES = AnyPattern(
    r"[1-9](?<![\w.].)\d* (?:tests? )?pass",
    r"assed(?<=[Pp]assed): +[1-9]",
    r"\n(?:ok|OK|PASS)\b",
    r"0 failures(?<!\w0 failures)",
    "BUILD SUCCESS",
    r"est(?<=[Tt]est)s? passed",
)
_ALL_PASSED = LazyPattern(
    r"\n[= ]*\d+ passed(?:, \d+ (?!failed|error)\w+)* in \d|\nok +\t|\nOK(?: \(skip.*)?$"
    r"|\n *Tests:? +(?:\d+ skipped, )?\d+ passed|\ntest result: ok\.|\n\d+ \w+, 0 failures"
)
"""How pytest, Go, unittest, Jest, Vitest, Cargo and RSpec sum up a good run."""
_FAILED_SUMMARY = LazyPattern(
    r"\n[= ]*[1-9]\d* failed|\n *Tests:? +[1-9]\d* failed|\nFAILED \(|\n\d+ \w+, [1-9]\d* failure"
)
_A_PART_FAILED = LazyPattern(r"\n *(?:--- )?FAIL[:\s]|test result: FAILED")
_SUMMARY_LINES = 5
_FAILURE_WORDS = (
    *("ail", "AIL", "rror", "not ok", "ERR", "***", "MISMATCH", "issues:", ".go:", "offense"),
    *(" 0 passing", "o test", "Ran 0", "EXIT", "STATUS", "xit", "ELIFE", "fatal", "Traceback"),
)
_PASS_COUNT = LazyPattern(r"\b(\d{1,9}) (?:tests )?pass")
_SCORE = LazyPattern(r"(?i)(?:\b(\d{1,9}) ?(?:/|of) ?(\d{1,9}) (?:tests? |cases? )?pass)")
_TALLY = LazyPattern(
    r"\d passed\W{1,4}[1-9]\d{0,8} failed|\b[1-9]\d{0,8} failed\W{1,4}\d{1,9} passed"
    r"|passed: *\d{1,9}\W{1,4}failed: *[1-9]"
)
_NO_TESTS = AnyPattern(
    "no tests ran", "\nRan 0 tests", "No tests? (?:files )?found", "\n +0 passing"
)
_COLOUR = LazyPattern(r"\x1b\[[\d;]*m")
TAIL = 1500
CALLS_REMEMBERED = 1_000
"""Several rules go over the same calls, one after another."""


def ends_with_tally(output: str) -> bool:
    end = output[-_LONGEST_LINE:].lower()
    return "pass" in end and "fail" in end and bool(_TALLY.search(end))


@lru_cache(maxsize=CALLS_REMEMBERED)
def has_errors(command: str, end: str) -> bool:
    if _ERRORS.search(end):
        return True
    if "|" not in command and _ECHOED_EXIT_CODE.search(end):
        return True
    return bool(_LOGGED_ERRORS.search(end)) and not _ENDS_WELL.search(end)


@lru_cache(maxsize=CALLS_REMEMBERED)
def has_failures(end: str) -> bool:
    if _FAILURES.search(end):
        return True
    scores = _SCORE.findall(end) if "pass" in end.lower() else []
    if scores and int(scores[-1][0]) < int(scores[-1][1]):
        return True
    return bool(_NO_TESTS.search(end)) and not _count_passed(end)


def shows_passes(span: Span) -> bool:
    return _has_passes(tail(span))


@lru_cache(maxsize=CALLS_REMEMBERED)
def _has_passes(end: str) -> bool:
    return bool(_PASSES.search(end))


def count_passed(span: Span) -> int:
    return _count_passed(tail(span))


def _count_passed(end: str) -> int:
    return max(map(int, _PASS_COUNT.findall(end)), default=0)


def tail(span: Span) -> str:
    """The end of the output, where runners sum up, without colours."""
    return "\n" + without_colours(span.output_text[-TAIL:])


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def mentions_failure(end: str) -> bool:
    """False for most outputs that show none, and much cheaper than the patterns."""
    may_have_score = ("/" in end or " of " in end) and " pass" in end.lower()
    return may_have_score or any(map(end.__contains__, _FAILURE_WORDS))


def ends_with_all_passed(end: str) -> bool:
    last_lines = "\n" + "\n".join(end.rstrip().split("\n")[-_SUMMARY_LINES:])
    summary = _ALL_PASSED.search(last_lines)
    if summary is None or _A_PART_FAILED.search(end):
        return False
    return not has_failures(last_lines[summary.start() :])


def count_failed_runs(end: str) -> int:
    return len(_FAILED_SUMMARY.findall(end))


def failing_line(end: str) -> str:
    lines = [line for line in end.splitlines() if line.strip()] or ["no output"]
    for sign in (_FAILURES, _SCORE, _NO_TESTS, _ERRORS, _LOGGED_ERRORS, _ECHOED_EXIT_CODE):
        for line in reversed(lines):
            if sign.search(f"\n{line}"):
                return line
    return lines[-1]
