"""`recurring_error`: each thing that it leaves alone, and each way in which an error ends."""

import pytest

from pisama import Span, SpanStatus, analyze
from support.spans import call, run, says

ERROR = "ImportError: cannot import name 'ledger' from 'books'"


def bash(command, output=ERROR, status="error"):
    return call("Bash", output, status, command=command)


def tries(make, count=5):
    """Failures with other work between them."""
    return [span for n in range(count) for span in (call("Read", "x", file_path=f"{n}"), make(n))]


def found(*spans, **fields):
    result = analyze(run(*spans, **fields), ["recurring_error"])
    return [(issue.severity, issue.outcome) for issue in result.issues + result.advice]


QUIET = {
    "four times": tries(lambda n: bash("python app.py"), 4),
    "an error that tells nothing": tries(lambda n: bash(f"grep {n} a", "Exit code 1")),
    "errors that change": tries(lambda n: bash("python app.py", f"{ERROR} {n}")),
    "different files": tries(lambda n: call("Read", ERROR, "error", file_path=f"{n}.py")),
    "different pages": tries(lambda n: call("WebFetch", ERROR, "error", url=f"page-{n}")),
    "one unbroken row": [bash(f"python {n}.py") for n in range(6)],
    "a suite that partly passes": tries(lambda n: bash("pytest", "== 1 failed, 30 passed ==")),
    "polling": tries(lambda n: bash("sleep 5; curl localhost", "curl: (7) Connection refused")),
    "faults of the service": tries(
        lambda n: Span(name="error", status=SpanStatus.ERROR, error_message=ERROR)
    ),
}


@pytest.mark.parametrize("name", QUIET)
def test_it_leaves_alone(name):
    assert found(*QUIET[name]) == []


@pytest.mark.parametrize(
    ("failing", "repair", "is_mended"),
    [
        (lambda n: bash("python app.py"), bash("uv run app.py", "", "ok"), True),
        (lambda n: bash("pytest -x"), bash("tox -q", "", "ok"), True),
        (lambda n: bash("python app.py"), bash("ls", "", "ok"), False),
        (lambda n: call("Edit", ERROR, "error", path="a"), call("Write", path="a"), True),
        (lambda n: call("Edit", ERROR, "error", path="a"), call("Write", path="b"), False),
    ],
)
def test_only_a_success_at_the_same_job_mends_it(failing, repair, is_mended):
    assert found(*tries(failing), repair) == [(30, "recovered") if is_mended else (60, "open")]


def test_a_success_long_afterwards_belongs_to_other_work():
    other_work = [call("Read", "x", file_path=f"{n}.md") for n in range(100)]
    failures = tries(lambda n: bash("python app.py"))
    assert found(*failures, *other_work, bash("python app.py", "", "ok")) == [(60, "open")]


def test_in_a_log_that_is_cut_short_the_end_is_unknown():
    assert found(*tries(lambda n: bash("python app.py")), cut_short=True) == [(45, "unknown")]


def test_calls_that_were_asked_for_at_once_meet_the_error_once():
    reply, calls = says(""), tries(lambda n: bash(f"python {n}.py"))
    for span in calls:
        span.parent_id = reply.span_id
    assert found(reply, *calls) == []
