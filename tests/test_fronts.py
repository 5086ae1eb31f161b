"""`check`, the evaluator and the typed functions, as fronts on the one registry and runner."""

import json
import subprocess
import sys

import pytest

from pisama.plugin.prose import judge
from support.commands import ROOT

EXECUTION = str(ROOT / "examples" / "n8n-execution.json")
START = """
import asyncio, json, sys
import pisama, pisama_detectors as typed
from pisama import agents
"""
LOADED = """
modules = [module for name, module in sys.modules.items() if name.startswith("pisama")]
values = [value for module in modules for value in vars(module).values()]
print(json.dumps(sorted({each.name for each in values if isinstance(each, pisama.Detector)})))
"""
LIVE_RULE = """
from pisama.plugin import detector

@detector(fix="None.", moments=["before_call"])
def early(trace):
    return []
"""


def python(script):
    done = subprocess.run([sys.executable, "-c", START + script], capture_output=True, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(source):
        (tmp_path / "mine.py").write_text(source)
        (site := tmp_path / "mine-1.dist-info").mkdir()
        (site / "METADATA").write_text("Name: mine\nVersion: 1\n")
        (site / "entry_points.txt").write_text("[pisama.detectors]\nmine = mine\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")

    return install


@pytest.mark.parametrize(
    ("call", "loaded"),
    [
        ("typed.detect_derailment('a', 'b')", ["derailment"]),
        ("typed.detect_convergence([1, 2])", ["convergence"]),
        (f"typed.detect_n8n_complexity({EXECUTION!r})", ["n8n_complexity"]),
        ("asyncio.run(agents.check('a', {'task': 'b'}, ['completion'], 60_000))", ["completion"]),
    ],
)
def test_a_front_imports_only_the_rule_that_it_runs(call, loaded):
    assert python(call + LOADED) == loaded


def test_a_broken_plug_in_spoils_a_whole_trace_but_no_typed_function(install):
    install("raise ImportError('no numpy')")
    script = f"""
whole = asyncio.run(agents.PisamaEvaluator().evaluate({EXECUTION!r}, detectors=["n8n_complexity"]))
own = typed.detect_n8n_complexity({EXECUTION!r})
print(json.dumps([whole.passed, whole.verdict, list(whole.detectors_failed), own.assessment]))
"""
    assert python(script) == [False, "unknown", ["plug-in mine"], "contract_satisfied"]


@pytest.mark.parametrize(
    "call",
    [
        "asyncio.run(agents.check('a', detectors=['early']))",
        "agents.PisamaEvaluator().evaluate('a', 'b', detectors=['early'])",
    ],
)
def test_a_rule_of_the_guard_cannot_be_named(install, call):
    install(LIVE_RULE)
    assert "ValueError: The detector 'early' cannot run" in python(call)


def test_a_rule_that_needs_a_trace_says_so():
    with pytest.raises(ValueError, match="'false_success' cannot run without a trace"):
        judge("false_success", "Done.")
