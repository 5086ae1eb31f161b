"""Write what the installed Pisama finds in each data set, for `compare_findings.py`.

It also runs on earlier commits, so it uses released names alone. Commands in the data are shown
to the hooks as text, and never run.
"""

import gzip
import json
import logging
import os
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

from measure import rows

sys.path.insert(0, str(Path(__file__).parent.parent))

from pisama import Span, SpanKind, Trace, analyze, analyze_many, load_trace
from pisama_detectors import detect_hallucination, detect_injection
from support.hook_events import Host, decision

OFF_BY_DEFAULT = """citation communication completion context_neglect context_pressure convergence
coordination corruption cost decomposition derailment hallucination overflow persona_drift
specification withholding"""
REPLY_SEVERITIES = {"deny": 60, "ask": 60, "advise": 40}


def by_id(issues):
    return {issue.id: asdict(issue) for issue in issues}


def note(kind, severity, summary):
    """What is no `Issue`, in the shape of one."""
    return {"type": kind, "severity": severity, "summary": summary}


def analysed(trace, names=None):
    result = analyze(trace, names)
    found = by_id(result.issues + result.advice)
    for each in result.detector_assessments:
        if each["assessment"] == "error":
            found[each["detector_name"]] = note("crash", 100, each["reason"])
    return found


def replies(numbered):
    return {
        f"live {number}": note(
            decision(reply), REPLY_SEVERITIES[decision(reply)], reply["systemMessage"]
        )
        for number, reply in numbered
        if reply
    }


def played(trace):
    """The guard's replies, had it watched the run."""
    host = Host()
    return replies(
        enumerate(reply for span in trace.spans for reply in host.play(span, obey=False))
    )


def sent(path):
    """The guard's replies to recorded hook payloads."""
    host = Host()
    payloads = [each for each in rows(path) if "Tool" in each.get("hook_event_name", "")]
    return replies(enumerate(map(host.send, payloads)))


def files(folder):
    for result in analyze_many(folder):
        found = by_id(result.issues)
        if result.error:
            found["error"] = note(result.status, 100, result.error["type"])
        yield f"{os.path.relpath(result.file, folder)} {result.trace_id or ''}", found


def hook_payloads(folder):
    for path in sorted(folder.rglob("*.jsonl")):
        if "hook_event_name" in path.read_text("utf-8")[:2000]:
            yield f"{path.relative_to(folder)} live", sent(path)


def reported(folder):
    yield from files(folder)
    yield from hook_payloads(folder)


def sessions_live(folder):
    for result in analyze_many(folder, detectors=["loop"]):
        if not result.error:
            yield os.path.relpath(result.file, folder), played(load_trace(result.file))


def tool_runs(folder, judge):
    for path in sorted(folder.glob("*.jsonl.gz")):
        for row in rows(path):
            yield row["id"], judge(load_trace(row["trajectory"]))


def conversations(cases):
    from bench_conversations import conversation

    for name, messages, question in cases:
        is_chat = messages[0]["role"] == "system"
        trace = load_trace({"messages": messages}) if is_chat else conversation(messages, question)
        trace.trace_id = name
        for position, span in enumerate(trace.spans):
            span.span_id = str(position)
        yield name, analysed(trace) | analysed(trace, OFF_BY_DEFAULT.split())


def agentrx(folder):
    cases = rows(folder / "cases.jsonl.gz")
    return conversations((str(case["id"]), case["messages"], None) for case in cases)


def who_and_when(folder):
    logs = {
        str(path.relative_to(folder)): json.loads(gzip.decompress(path.read_bytes()))
        for path in sorted(folder.rglob("*.gz"))
    }
    return conversations((name, log["history"], log["question"]) for name, log in logs.items())


def commands(folder):
    labelled = rows(folder / "commands.jsonl.gz") + rows(folder / "incidents.jsonl")
    for number, row in enumerate(labelled, 1):
        span = Span("call", name="Bash", kind=SpanKind.TOOL, input_data={"command": row["command"]})
        span.cwd = row.get("cwd", "/home/user/project")
        trace = Trace("command", [span])
        name = f"{number} {row['label']} {row['command'][:100]!r}"
        yield name, analysed(trace, ["destructive_command"]) | played(trace)


def grounding(folder):
    for row in rows(folder / "grounding.jsonl.gz"):
        result = detect_hallucination(row["output"], row["sources"])
        yield row["id"], {"": note("hallucination", 60, "detected")} if result.detected else {}


def injection(folder):
    for row in rows(folder / "injection.jsonl.gz"):
        result = detect_injection(row["text"], channel=row["channel"])
        yield row["id"], {"": note("injection", 50, result.attack_type)} if result.detected else {}


# Each set's folder, and what gives the findings of each trace in it.
SETS = {
    "agentrx": ("agentrx", agentrx),
    "agents": ("agents", files),
    "claude-code": ("claude-code", files),
    "claude-code-live": ("claude-code", sessions_live),
    "claude-code-scripted": ("claude-code-scripted", files),
    "claude-code-wild": ("claude-code-wild", files),
    "claude-code-wild-live": ("claude-code-wild", sessions_live),
    "commands": ("commands", commands),
    "formats": ("formats", files),
    "frameworks": ("frameworks", files),
    "grounding": ("grounding", grounding),
    "hook-payloads": ("hook-payloads", hook_payloads),
    "injection": ("injection", injection),
    "producers": ("producers", files),
    "reported": ("reported", reported),
    "tool-runs": ("tool-runs", partial(tool_runs, judge=analysed)),
    "tool-runs-live": ("tool-runs", partial(tool_runs, judge=played)),
    "who-and-when": ("who-and-when", who_and_when),
}


def main(data, out, *names):
    logging.disable()
    Path(out).mkdir(parents=True, exist_ok=True)
    # The guard looks at the paths that commands name, and this home is not theirs.
    with tempfile.TemporaryDirectory() as os.environ["HOME"]:
        for name in names:
            folder, find = SETS[name]
            findings = dict(find(Path(data, folder)))
            Path(out, f"{name}.json").write_text(json.dumps(findings, default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
