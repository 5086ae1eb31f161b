"""Packages that add rules and readers, installed as entry points."""

import json
import subprocess
import sys

import pytest

from support.commands import SCRIPTS, healthy, save

RULES = '''
from pisama.plugin import Issue, Level, cite, detector

@detector(fix="Run uv lock.", moments=["before_call"])
def lock_file(trace):
    """An edit of a lock file."""
    for span in trace.calls:
        if span.path == "uv.lock":
            yield Issue("lock_file", "Generated", Level.FAILURE, 1.0, [cite(span, "the edit")])

@detector(fix="Say what you did.", moments=["end_of_turn"])
def curt(trace):
    """A reply of one word."""
    if " " not in (reply := trace.spans[-1]).output_text:
        yield Issue("curt", "One word", Level.FAILURE, 1.0, [cite(reply, "the reply")])
'''
LISTED_BUT_MISSING = """
from pisama.plugin import Listing
RULES = Listing("absent", "no_such_module", moments=("before_call", "stored"))
"""
EDIT = """
import asyncio, json, sys
from pisama.agents import BridgeConfig, configure_bridge, pre_tool_use_hook
configure_bridge(BridgeConfig(fail_open=False, detection_timeout_ms=60_000))
edit = {"session_id": "s", "tool_name": "Edit", "tool_input": {"file_path": sys.argv[1]}}
print(json.dumps(asyncio.run(pre_tool_use_hook(edit, "1", {}))))
"""
BROKEN = [
    ("detectors", "raise ImportError('no numpy')", "no numpy"),
    ("detectors", "import sys; sys.exit(0)", "SystemExit"),
    ("detectors", "nothing = 1", "holds no Detector"),
    ("detectors", LISTED_BUT_MISSING, "no_such_module"),
    ("readers", "def (:", "SyntaxError"),
]


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(group, source):
        (site := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
        (site.parent / "mine.py").write_text(source)
        (site / "METADATA").write_text("Name: mine\nVersion: 1\n")
        (site / "entry_points.txt").write_text(f"[pisama.{group}]\nmine = mine\n")
        monkeypatch.setenv("PYTHONPATH", str(site.parent), prepend=":")

    return install


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def python(*arguments):
    done = run(sys.executable, "-c", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("group", "source", "cause"), BROKEN)
@pytest.mark.slow
def test_one_that_does_not_load_makes_the_result_incomplete(
    install, tmp_path, group, source, cause
):
    install(group, source)
    path = save(tmp_path / "run.json", healthy())
    done = run(SCRIPTS / "pisama", "check", path, "--json", "--fail-on=never")
    (result,) = json.loads(done.stdout)["results"]
    assert (done.returncode, result["status"]) == (1, "analysis_error")
    assert cause in result["error"]["message"]
    script = f"import pisama; print(int(pisama.analyze({str(path)!r}).has_detector_errors))"
    assert python(script) == 1


def test_a_file_that_a_missing_reader_may_know_is_not_skipped(install, tmp_path):
    install("readers", "raise ImportError('no numpy')")
    (folder := tmp_path / "runs").mkdir()
    (folder / "run.json").write_text('{"my_steps": []}')
    done = run(SCRIPTS / "pisama", "check", folder)
    assert done.returncode == 1
    assert "no numpy" in " ".join(done.stdout.split())


@pytest.mark.parametrize(("group", "source", "cause"), [BROKEN[0], BROKEN[3]])
def test_the_guard_counts_a_missing_rule_as_not_checked(install, group, source, cause):
    install(group, source)
    assert cause in python(EDIT, "a.py")["hookSpecificOutput"]["permissionDecisionReason"]


def test_a_live_rule_joins_the_guard_and_cannot_be_named_for_a_stored_trace(install, tmp_path):
    install("detectors", RULES)
    assert python(EDIT, "uv.lock")["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert python(EDIT, "a.py") == {}
    path = save(tmp_path / "run.json", healthy())
    done = run(SCRIPTS / "pisama", "check", path, "--detectors", "lock_file")
    assert done.returncode == 2
    assert "'lock_file' cannot run on a stored trace; it runs before a call" in done.stderr


def test_a_rule_for_the_end_of_a_turn_sends_it_back_once(install):
    install("detectors", RULES)
    script = """
import asyncio, json
from pisama.agents import claude_hooks
(hook,) = claude_hooks()["Stop"][0].hooks
stops = [("Done.", False), ("Done.", True), ("Added the flag.", False)]
payloads = [{"last_assistant_message": text, "stop_hook_active": again} for text, again in stops]
print(json.dumps([asyncio.run(hook(each, None, {})).get("reason") for each in payloads]))
"""
    assert python(script) == ["Pisama: One word. Say what you did.", None, None]


def test_a_command_imports_only_the_rules_that_it_runs(tmp_path):
    path = save(tmp_path / "run.json", healthy())
    script = f"""
import json, sys, pisama
pisama.analyze({str(path)!r}, ["loop"])
modules = [module for name, module in sys.modules.items() if name.startswith("pisama")]
values = [value for module in modules for value in vars(module).values()]
print(json.dumps(sorted({{each.name for each in values if isinstance(each, pisama.Detector)}})))
"""
    assert python(script) == ["loop"]
