"""The cheap tests that spare work never change a result."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze, analyze_many, scrub_trace
from pisama._detectors._live import replay
from pisama._detectors.loop import LoopWatcher, loop
from pisama._detectors.tool_failure_cascade import CascadeWatcher, tool_failure_cascade
from pisama._text.masking import _RULES
from support.commands import DEMO
from support.spans import call, run, user

SEEDED = settings(derandomize=True, database=None, deadline=None)
STEPS = st.one_of(
    st.builds(user, st.just("Go on.")),
    st.builds(
        call,
        st.just("Bash"),
        st.sampled_from(["a", "pending"]),
        st.sampled_from(["ok", "error", "error", "error", "blocked", "in_progress"]),
        command=st.sampled_from(["make", "make ", "ls"]),
    ),
)


@pytest.mark.parametrize(
    "secret",
    [
        *(f"{start}-{'a1B2' * 9}" for start in ("sk", "pk", "rk", "glpat", "xoxb", "pypi")),
        *(f"{start}_{'a1B2' * 9}" for start in ("gho", "ghu", "ghs", "ghr", "github_pat")),
        *(f"{start}_{'a1B2' * 9}" for start in ("sk", "hf", "npm", "whsec")),
        *(f"{name}=hunter2" for name in ("Authorization", "ACCESS-KEY", "passwd", "passphrase")),
        *(f"{name}=hunter2" for name in ("secret", "Token", "cookie", "credentials")),
        *("ASIAIOSFODNN7EXAMPLE", f"AIza{'x' * 35}", "BASIC dXNlcjpwYXNz", "415.555.0132"),
        *("+44 20 7946 0958", "3782-822463-10005", "\u0660\u0667\u0668-\u0660\u0665-1120"),
    ],
)
def test_every_form_of_a_secret_shows_a_sign(secret):
    assert any(re.search(pattern, secret) for _, _, pattern in _RULES)
    assert "<" in scrub_trace(secret)


@pytest.mark.parametrize(
    ("detector", "watcher"), [(loop, LoopWatcher), (tool_failure_cascade, CascadeWatcher)]
)
@SEEDED
@given(st.lists(STEPS, min_size=8, max_size=30))
def test_turns_that_are_passed_over_hold_no_issue(detector, watcher, spans):
    trace = run(call("Read", file_path="app.py"), *spans)
    assert detector(trace) == list(replay(trace, watcher))


def test_spans_that_share_parts_give_the_same_issues():
    (result,) = analyze_many(DEMO)
    alone = analyze(result.file)
    assert result.issues == alone.issues + alone.advice != []
