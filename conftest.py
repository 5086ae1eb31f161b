"""Every test, and every Python that it starts, runs with the network shut and an empty home."""

import os
import runpy
from pathlib import Path

import pytest

OFFLINE = Path(__file__).parent / "tests" / "support" / "offline"
runpy.run_path(str(OFFLINE / "sitecustomize.py"))


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    if request.node.get_closest_marker("packaging"):
        yield
        return
    home = tmp_path_factory.mktemp("home")
    attempts = home / ".network-attempts"
    for name in list(os.environ):
        if name.startswith(
            ("PISAMA_", "CLAUDE_", "CODEX_", "GEMINI_", "XDG_")
        ) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("NETWORK_ATTEMPTS", str(attempts))
    monkeypatch.setenv("PYTHONPATH", str(OFFLINE), prepend=os.pathsep)
    yield
    assert not attempts.exists(), f"tried to reach {attempts.read_text()}"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def _without_skip(report, config):
    if report.skipped and config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"--no-skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _without_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _without_skip((yield), collector.config)
