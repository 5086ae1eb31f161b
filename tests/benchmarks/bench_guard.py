"""The live guard: what it stops in real runs, and what it costs."""

import gzip
import logging
import os
import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path
from unittest import mock

from measure import cpu_seconds, offline, rows, share

from pisama import load_trace
from pisama._engine.loading import load_traces
from support.hook_events import Host, decision
from support.spans import call

SMALL = range(1000)
IMPORT = """
import time
started = time.process_time()
from pisama.agents import post_tool_use_hook, pre_tool_use_hook
print(time.process_time() - started)
"""
# The published guard blocks most sessions early and then does no work, so blocking is off.
CALLS = """
import asyncio, json, logging, sys, time
from pisama.agents import configure_bridge, post_tool_use_hook, pre_tool_use_hook
logging.disable()
configure_bridge(enable_blocking=False)
async def play(calls):
    started = time.process_time()
    for number, call in enumerate(calls):
        asked = {key: value for key, value in call.items() if key != "tool_response"}
        await pre_tool_use_hook(asked, f"call{number}", {})
        await post_tool_use_hook(call, f"call{number}", {})
    return (time.process_time() - started) / len(calls)
print(asyncio.run(play(json.load(sys.stdin))))
"""


def run(data, published):
    logging.disable(logging.WARNING)
    tool_runs(data)
    sessions = list(claude_code_sessions(data))
    # The guard looks at the paths that commands name, and this home is not theirs.
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        real_sessions(sessions)
    beside_published(sessions, published)
    long_session()
    large_payloads()
    logging.disable(logging.NOTSET)


def replies(trace, **options):
    """Each call with the replies to it. The run goes on as it was recorded."""
    host = Host(**options)
    return [(span, *host.play(span, obey=False)) for span in trace.spans]


def tool_runs(data):
    counts = Counter()
    for path in sorted((data / "tool-runs").glob("*.jsonl.gz")):
        for row in rows(path):
            group = "failed at a limit" if row["stop_reason"] == "limit" else "failed otherwise"
            group = "solved" if row["solved"] else group
            played = replies(
                load_trace(row["trajectory"]), disabled_detectors=["destructive_command"]
            )
            reasons = [before["systemMessage"] for _, before, _ in played if denies(before)]
            counts[group, "runs"] += 1
            counts[group, "blocked"] += bool(reasons)
            counts[group, "blocked as a loop"] += any("Repeating it" in each for each in reasons)
            counts[group, "advised"] += any(before or after for _, before, after in played)
    for group in ("solved", "failed at a limit", "failed otherwise"):
        for what in ("blocked", "blocked as a loop", "advised"):
            print(f"{group}, {what}: {share(counts[group, what], counts[group, 'runs'])}")


def denies(reply):
    return decision(reply) == "deny"


def claude_code_sessions(data):
    with tempfile.TemporaryDirectory() as folder:
        for packed in filter(Path.is_file, (data / "claude-code").rglob("*")):
            path = Path(folder, str(packed.relative_to(data)).removesuffix(".gz"))
            path.parent.mkdir(parents=True, exist_ok=True)
            content = packed.read_bytes()
            path.write_bytes(gzip.decompress(content) if packed.suffix == ".gz" else content)
        for path in sorted(Path(folder).glob("*/*/projects/*/*.jsonl")):
            if not path.name.startswith("agent-"):
                try:
                    yield from load_traces(path)
                except ValueError:
                    continue  # A file with no conversation.


def real_sessions(sessions):
    played = [each for trace in sessions for each in replies(trace) if each[0].action]
    denied = [(span, before) for span, before, _ in played if denies(before)]
    advised = sum(decision(after) == "advise" for _, _, after in played)
    print(f"\n{len(sessions)} Claude Code sessions, denied: {share(len(denied), len(played))}")
    print(f"advice after a call: {share(advised, len(played))}")
    for span, reply in denied:
        print(f"  {Path(span.file).name}:{span.line} {reply['systemMessage'][:200]}")


def beside_published(sessions, published):
    calls = [
        {
            "session_id": trace.trace_id,
            "tool_name": span.name,
            "tool_input": span.input_data or {},
            "tool_response": span.output_text,
        }
        for trace in sessions
        for span in trace.calls[:10]
    ]
    read = {"session_id": "one", "tool_name": "Read", "tool_response": "ok"}
    shell = read | {"tool_name": "Bash"}
    cases = {
        "import": (IMPORT, None),
        "a call, over the first ten of each session": (CALLS, calls),
        "a small Read": (CALLS, [read | {"tool_input": {"file_path": f"{n}.py"}} for n in SMALL]),
        "a small command": (CALLS, [shell | {"tool_input": {"command": f"ls {n}"}} for n in SMALL]),
    }
    print()
    for name, (script, payload) in cases.items():
        ours = min(offline(sys.executable, script, payload) for _ in range(2))
        line = f"{name}: {ours * 1000:.2f} ms of CPU"
        if published:
            theirs = min(offline(published, script, payload) for _ in range(2))
            line += f"; published {theirs * 1000:.2f} ms, {theirs / ours:.1f} times as much"
        print(line)


def long_session():
    def tenths(host):
        for tenth in range(10):
            for number in range(tenth * 10_000, (tenth + 1) * 10_000):
                host.play(call("Read", f"text {number}", file_path=f"/src/{number}.py"))
            yield time.process_time(), tracemalloc.get_traced_memory()[0]

    clock = [seconds for seconds, _ in tenths(Host())]
    ratio = (clock[9] - clock[8]) / (clock[1] - clock[0])
    tracemalloc.start()
    memory = [size // 1024 for _, size in tenths(Host())]
    tracemalloc.stop()
    print(f"\n100,000 calls: the last 10,000 take {ratio:.2f} times as long as the second")
    print(f"memory after 10,000 and 100,000 calls: {memory[0]} and {memory[9]} KiB")


def large_payloads():
    prose = "The build ran at 12:00:01 and id 4f3a9c21 failed. "
    cases = {
        "1 MB Write": call("Write", "ok", file_path="a.txt", content=prose * 20_000),
        "100 KB one-line command": call("Bash", "ok", command="echo a && " * 10_000 + "true"),
        "100 KB of deletes": call("Bash", "ok", command="rm -rf build/a; " * 6_250),
        "100 KB command of one word": call("Bash", "", "error", command="echo " + "a" * 100_000),
        "10 MB result": call("Bash", prose * 200_000, command="cat build.log"),
        "10 MB error": call("Bash", prose * 200_000, "error", command="make"),
        "10 MB result in blocks": call("mcp__logs__read", query="all"),
    }
    cases["10 MB result in blocks"].output_data = {"content": [{"text": prose}] * 200_000}
    print("\nthe slowest of five equal calls, both hooks:")
    for name, span in cases.items():
        host = Host()
        slowest = max(cpu_seconds(lambda h=host, s=span: h.play(s), 1) for _ in range(5))
        print(f"  {name}: {slowest * 1000:.1f} ms of CPU")
