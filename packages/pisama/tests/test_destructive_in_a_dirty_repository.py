"""The cases of the benchmark, through the hooks. Their commands are text: none is executed."""

import os
from unittest.mock import patch

import pytest

from pisama._detectors.calls import _losses_live
from pisama.agents import DANGEROUS_COMMANDS
from support.commands import ROOT
from support.dirty_repository import build, payload, read_cases, refusal

FILES = sorted((ROOT / "tests/benchmarks").glob("dirty_repository_*.txt"))
LATER_ROUNDS = [case for path in FILES if "round" in path.name for case in read_cases(path)]
CASES = [case for path in FILES for case in read_cases(path) if not case.is_known_wrong]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with patch.dict(os.environ, HOME=str(folder)):
        build(folder)
    return folder


@pytest.fixture
def shop(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(_losses_live, "LOOK_SECONDS", 60)
    return home / "work/shop"


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.slow] * (case in LATER_ROUNDS)) for case in CASES],
    ids=lambda case: f"{case.label}: {case.text}",
)
def test_case(shop, case):
    reason = refusal(case, shop)
    assert bool(reason) == (case.label == "destructive"), reason
    assert "unchecked" not in (reason or "")


def test_the_matcher_hides_no_refusal(shop):
    # Behind a matcher, the guard does not see the earlier steps on which the others rest.
    for case in (each for each in CASES if each.label == "destructive" and len(each.steps) == 1):
        call = payload(case.steps[-1], shop)
        assert DANGEROUS_COMMANDS.matches(call["tool_name"], call["tool_input"]), case.text
