"""Native JSON keeps all that the rules use."""

import json
import subprocess
import sys
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

import pytest

import pisama_detectors
from pisama import Span, SpanKind, SpanStatus, Trace, TraceError, analyze, load_trace, scrub_trace
from pisama._engine import loading
from pisama._engine.loading import load_traces
from pisama.plugin import Agent, Reader
from support.commands import SCRIPTS, sample_traces
from support.langgraphs import GRAPHS, export
from support.round_trips import outcome

ROOT = Path(__file__).parent.parent
SAMPLES = list(sample_traces())
CRASH = ROOT / "packages/pisama-detectors/tests/fixtures/n8n/error-stops.json"


def pisama(*arguments):
    return subprocess.run([SCRIPTS / "pisama", *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_a_new_process_finds_the_same():
    forms = ("recording", "history", "tree", "updates")
    inputs = [*SAMPLES, *(export(name, form) for name in GRAPHS for form in forms)]
    traces = [trace for each in inputs for trace in runs_of(each)]
    stored = "".join(trace.to_json() + "\n" for trace in traces)
    command = [sys.executable, "-m", "support.round_trips"]
    printed = subprocess.check_output(command, input=stored, text=True, cwd=ROOT / "tests")
    assert list(map(json.loads, printed.splitlines())) == list(map(outcome, traces))
    assert {"atif", "claude_code", "dify", "langgraph", "n8n", "openclaw"} <= {
        trace.format for trace in traces
    }


def runs_of(given):
    try:
        return list(load_traces(given))
    except TraceError:
        assert not isinstance(given, Path)  # A graph that fails at once streams nothing.
        return []


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: "/".join(path.parts[-2:]))
def test_every_way_of_copying_keeps_the_trace(path):
    for trace in load_traces(path):
        stored = json.loads(trace.to_json())
        reordered = json.dumps(stored, sort_keys=True)
        for copy in (Trace.from_json(trace.to_json()), Trace.from_dict(trace.to_dict())):
            assert json.loads(copy.to_json()) == stored
            assert outcome(copy) == outcome(trace)
            assert json.loads(copy.to_json()) == stored
        for copy in (load_trace(reordered), scrub_trace(trace)):
            assert copy.format == trace.format and not analyze(copy).has_detector_errors


@pytest.mark.slow
def test_a_converted_file_fails_the_check_as_its_log_does(tmp_path):
    (log := tmp_path / "log.json").write_text(f"[{CRASH.read_text()}, {CRASH.read_text()}]")
    assert pisama("convert", log, "-o", tmp_path / "native.json").returncode == 0
    one, other = (pisama("check", path, "--json") for path in (log, tmp_path / "native.json"))
    assert one.returncode == other.returncode == 1
    issues = [
        [run["issues"] for run in json.loads(done.stdout)["results"]] for done in (one, other)
    ]
    assert issues[0] == issues[1] and len(issues[0]) == 2


def test_a_framework_function_takes_a_stored_trace():
    assert pisama_detectors.detect_n8n_error(Trace.from_json(load_trace(CRASH).to_json())).detected


def test_masking_spares_a_node_that_is_named_like_a_secret():
    run = json.loads(CRASH.read_text())
    trace = load_trace(run)
    name = trace.spans[-1].name
    trace = load_trace(json.dumps(run).replace(json.dumps(name), '"get_token"'))
    assert [i.id for i in analyze(scrub_trace(trace)).issues] == [
        i.id for i in analyze(trace).issues
    ]


def test_without_its_package_a_trace_is_incomplete_and_keeps_its_facts(tmp_path):
    stored = load_trace(CRASH).to_dict() | {"format": "os.system"}
    (path := tmp_path / "run.json").write_text(json.dumps(stored))
    done = pisama("check", path, "--fail-on=never")
    assert done.returncode == 1 and "not installed" in " ".join(done.stdout.split())
    assert analyze(Trace.from_dict(stored)).has_detector_errors
    assert load_trace(path).to_dict()["facts"] == stored["facts"]


def test_a_result_without_its_call_does_not_become_a_call():
    orphan = Span(name="result", kind=SpanKind.TOOL)
    orphan.action = None
    stored = Trace(spans=[orphan]).to_dict()
    assert Trace.from_dict(stored).calls == load_trace(stored).calls == []


def test_a_newer_version_is_refused():
    for read in (Trace.from_dict, load_trace):
        with pytest.raises(TraceError, match=r"`pisama_trace` is 3.*upgrade"):
            read({"pisama_trace": 3, "steps": []})


def test_version_1_may_have_fields_of_its_writer():
    trace = load_trace({"spans": [{"name": "a"}], "format": "my-log", "warnings": 3})
    assert (trace.format, trace.warnings) == ("native", [])


@pytest.mark.parametrize(
    "facts",
    [None, [1], {"value": 1}, {"value": {}}, {"value": {"$shared": 0}, "shared": [{"$shared": 0}]}],
)
def test_damaged_facts_are_refused(facts):
    with pytest.raises(TraceError, match="convert the original log again"):
        analyze(load_trace(CRASH).to_dict() | {"facts": facts})


@dataclass
class Attempt:
    span: Span
    at: datetime | None = None


@dataclass
class Mine:
    attempts: dict[str, tuple[Attempt, Agent]]
    last: Attempt | None
    statuses: frozenset[SpanStatus] = frozenset()
    by_line: dict[int, tuple[str, ...]] = field(default_factory=dict)
    outside: Span | None = None
    added_later: bool = True


def test_a_plug_in_declares_the_type_of_its_facts(monkeypatch):
    reader = Reader("mine", lambda source: False, lambda source: [], facts=Mine)
    monkeypatch.setattr(loading, "readers", lambda: [reader])
    span, agent = Span("a"), Agent("helper")
    attempt = Attempt(span, datetime(2026, 1, 2, tzinfo=timezone.utc))
    facts = Mine({"x": (attempt, agent)}, attempt, frozenset([SpanStatus.OK]), {3: ("a", "b")})
    facts.outside = replace(span, name="another span with the same id")
    stored = json.loads(Trace("t", [span], agents=[agent], format="mine", facts=facts).to_json())
    stored["facts"]["value"]["since_removed"] = stored["facts"]["value"].pop("added_later")
    copy = load_trace(stored)
    assert copy.facts == facts
    assert copy.facts.last is copy.facts.attempts["x"][0]
    assert copy.facts.last.span is copy.spans[0]
    assert copy.facts.attempts["x"][1] is copy.agents[0]
