"""Short ways to write a coding session by hand, and to run one rule on it."""

from pisama import analyze
from pisama._model import UNTIMED
from support.spans import call, run

RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed, 23 passed in 0.4s"


def findings(rules, *spans, **fields):
    """Issues and advice, the gravest first."""
    for span in spans:
        span.start_time = UNTIMED
    result = analyze(run(*spans, **fields), rules)
    assert not result.has_detector_errors, result.detector_assessments
    return result.issues + result.advice


def bash(command, output="", status="ok", **fields):
    return call("Bash", output, status, command=command, **fields)


def red(**fields):
    return bash("pytest -q", RED, "error", **fields)


def green():
    return bash("pytest -q", "24 passed")


def edit(path="cart.py", status="ok", old="a", new="b"):
    error = "String to replace not found" * (status != "ok")
    return call("Edit", error, status, file_path=path, old_string=old, new_string=new)
