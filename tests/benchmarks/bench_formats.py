"""Are the sample files and the real runs read right?"""

import yaml
from measure import share

from pisama import load_trace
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
