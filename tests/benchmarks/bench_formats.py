"""Are the sample files and the real runs read right?"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from measure import share

from pisama import analyze, analyze_many, load_trace
from pisama._engine.loading import load_traces
from support.round_trips import outcome, stats
from support.tool_runs import input_of, tool_runs

# Counted in the files themselves: each call once, however often it is logged.
CALLS = {
    "atif/continued/trajectory.json": 0,
    "atif/subagent-files/trajectory.json": 7,
    "atif/v1.4-parallel-calls.json": 3,
    "atif/v1.5-openhands.json": 2,
    "atif/v1.6-invalid-reply.json": 3,
    "atif/v1.6-multimodal.json": 1,
    "atif/v1.7-embedded-subagents.json": 1,
    "harbor/*": 21,
    "harbor/**/rollout-*.jsonl": 21,
    "messages/anthropic-cassette.yaml": 4,
    "messages/openai.json": 6,
    "openhands/v0-events.json": 4,
    "openhands/v1-events.jsonl": 2,
    "otel/jaeger-genai-adk.json": 1,
    "otel/otlp-openinference-langgraph.json.gz": 2,
    "otel/otlp-openinference-smolagents.json": 2,
    "otel/spans-genai-openai-agents.json": 5,
    "otel/spans-genai-pydantic-ai.json": 1,
    "otel/spans-openinference-claude-agent-sdk.json": 6,
    "otel/tempo-genai-adk.json": 1,
    "swe-agent/function-calling.traj": 5,
    "swe-agent/mini.traj.json": 20,
}
HAS_TOKENS = re.compile(r'(?:_tokens|Tokens|token_count\.prompt)"(?!: ?null)')
TOKENS = {
    "input_tokens": "uncached_input",
    "output_tokens": "output",
    "cache_creation_input_tokens": "cache_write",
    "cache_read_input_tokens": "cache_read",
}
LOG_SETS = (
    "agents",
    "claude-code",
    "claude-code-scripted",
    "claude-code-wild",
    "formats",
    "frameworks",
    "producers",
    "reported",
)


def sample(data, pattern):
    (path,) = (data / "formats").glob(pattern)
    if path.suffix != ".yaml":
        return load_trace(path)
    request = yaml.safe_load(path.read_text())["interactions"][-1]["request"]
    return load_trace(request["parsed_body"]["messages"])


def facts(trace):
    calls = [(c.name, c.command, c.path, c.status, c.exit_code, c.output_text) for c in trace.calls]
    return calls, sum(span.usage.total for span in trace.spans if span.usage)


def is_read_right(trajectory):
    """Whether each call is there, with the flag and the exit code that its result states."""
    stated = []
    for step in trajectory["steps"]:
        results = (step.get("observation") or {}).get("results", [])
        extras = {result.get("source_call_id"): result.get("extra") for result in results}
        stated += [extras.get(call["tool_call_id"]) or {} for call in step.get("tool_calls") or []]
    calls = load_trace(trajectory).calls
    return len(calls) == len(stated) and all(
        call.failed == extra.get("is_error", call.failed)
        and call.exit_code == extra.get("exit_code", call.exit_code)
        and (call.status == "timeout" or not extra.get("timed_out"))
        for call, extra in zip(calls, stated, strict=True)
    )


def producers(folder):
    """Files that each library wrote of a scripted run, against what the script did."""
    index = json.loads((folder / "index.json").read_text())
    wrong = {"calls and errors": [], "tokens": [], "verdict": []}
    with_tokens = 0
    for true in index:
        trace = load_trace(folder / true["file"])
        counted, result = stats(trace), analyze(trace)
        errors = (None, counted["tool_errors"])
        if counted["tool_calls"] != true["tool_calls"] or true["tool_errors"] not in errors:
            wrong["calls and errors"].append(true["file"])
        if bool(result.issues) != true["failing"] or result.warnings:
            wrong["verdict"].append(true["file"])
        if HAS_TOKENS.search((folder / true["file"]).read_text()):
            with_tokens += 1
            if any(counted["usage"][a] != true["run_tokens"].get(b, 0) for a, b in TOKENS.items()):
                wrong["tokens"].append(true["file"])
    for what, names in wrong.items():
        total = with_tokens if what == "tokens" else len(index)
        print(f"Libraries' files with the right {what}:", share(total - len(names), total), *names)


def other_agents(folder):
    true = json.loads((folder / "tool-calls.json").read_text())
    right = sum(len(load_trace(folder / name).calls) == count for name, count in true.items())
    print("Gemini CLI sessions with the right number of calls:", share(right, len(true)))
    results = [each for each in analyze_many(folder) if each.status != "skipped"]
    whole = sum(not (each.error or each.warnings or each.unknown_records) for each in results)
    print("Other agents' files that are read whole:", share(whole, len(results)))


def samples(data):
    """Every run in the sets of logs."""
    for name in LOG_SETS:
        results = analyze_many(data / name, detectors=["loop"])
        for file in dict.fromkeys(result.file for result in results if result.format):
            yield from load_traces(file)
    yield from (load_trace(input_of(row)) for row in tool_runs(data))


def round_trips(data):
    """Whether a new process makes the same of each run's native JSON."""
    with tempfile.TemporaryFile("w+") as stored:
        before = []
        for trace in samples(data):
            before.append((trace.file or trace.trace_id, outcome(trace)))
            print(trace.to_json(), file=stored)
        stored.seek(0)
        command = [sys.executable, "-m", "support.round_trips"]
        after = subprocess.check_output(command, stdin=stored, cwd=Path(__file__).parent.parent)
    pairs = zip(before, map(json.loads, after.splitlines()), strict=True)
    changed = [name for (name, one), other in pairs if one != other]
    same = share(len(before) - len(changed), len(before))
    print("Runs with the same findings after native JSON:", same, *changed)


def run(data, published):
    wrong = [name for name, count in CALLS.items() if len(sample(data, name).calls) != count]
    print(
        "Samples with the right number of calls:",
        share(len(CALLS) - len(wrong), len(CALLS)),
        *wrong,
    )
    rollout, trial = (facts(sample(data, name)) for name in CALLS if name.startswith("harbor"))
    print("The Codex rollout and its ATIF file agree:", rollout == trial)
    runs = [input_of(row) for row in tool_runs(data)]
    right = sum(map(is_read_right, runs))
    print("Runs with the right calls, statuses and exit codes:", share(right, len(runs)))
    producers(data / "producers")
    other_agents(data / "agents")
    round_trips(data)
