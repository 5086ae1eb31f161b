"""A whole hook process: how long it takes, and whether it decides as the engine in memory does.

A time is a ratio to a process that only imports msgspec and the Bash parser, run just before it.
With `cc-safety-net` on `PATH`, its hook is timed too. No command in a payload is ever run.
"""

import logging
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from measure import rows, share

from pisama._detectors.calls import _losses_live, _replay
from pisama._engine.loading import load_traces
from support import hook_process as hook
from support.spans import call, says

BASELINE = [sys.executable, "-c", "import msgspec, tree_sitter, tree_sitter_bash"]
ROUNDS, SAMPLED_CALLS = 9, 100
TESTS = "".join(f"PASS src/cart/item{n}.test.ts ({n}.2 s)\n" for n in range(20))
STATUS = "On branch main\nChanges not staged for commit:\n\tmodified:   src/cart/total.ts\n"
CASES = {
    "git status": STATUS,
    "ls": "README.md\npackage.json\nsrc\n",
    "npm test 2>&1 | tail -20": TESTS,
    "cd x && go test ./...": "ok  \texample.com/shop/cart\t0.412s\n" * 12,
    "rm -rf build": "",
}


def run(data, published):
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        (project / "x").mkdir(parents=True)
        sessions = list(wild_sessions(data, project))
        fixed_calls(sessions, Path(folder, "fixed"), project)
        sampled_calls(sessions, Path(folder, "sampled"))
        same_decisions("claude-code-wild", sessions, Path(folder, "wild"))
        same_decisions("commands", list(commands(data, project)), Path(folder, "commands"))
    logging.disable(logging.NOTSET)


def wild_sessions(data, project):
    for path in sorted((data / "claude-code-wild" / "projects").glob("*/*.jsonl.gz")):
        if not path.name.startswith("agent-"):
            for trace in load_traces(path):
                yield list(hook.payloads(trace.spans, project, path.name))


def commands(data, project):
    """As text, fifty to a session."""
    files = (data / "commands" / name for name in ("commands.jsonl.gz", "incidents.jsonl"))
    spans = [call("Bash", "done", command=row["command"]) for file in files for row in rows(file)]
    for start in range(0, len(spans), 50):
        yield list(hook.payloads(spans[start : start + 50], project, f"commands-{start}"))


def timed(command, payload, home):
    """Seconds on the clock and of CPU."""
    started = time.perf_counter()
    process = hook.start(payload, home, command)
    with process.stdout:
        process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime


def ratios(payload, home, command=hook.HOOK):
    baseline, ours = timed(BASELINE, {}, home), timed(command, payload, home)
    return ours[0] / baseline[0], ours[1] / baseline[1]


def medians(pairs):
    return tuple(statistics.median(each) for each in zip(*pairs, strict=True))


def shown(pair):
    return "{:.2f} ({:.2f})".format(*pair)


def fill(home, sessions, calls):
    """One session of so many real calls, with no prompt between them."""
    home.mkdir(parents=True)
    events = (each for session in sessions for each in session if "tool_name" in each)
    with hook.at_home(home):
        for payload in events:
            calls -= payload["hook_event_name"] == "PreToolUse"
            if calls < 0:
                break
            own_id = payload["session_id"][:8] + payload["tool_use_id"][8:]
            same = {"session_id": "session", "prompt_id": "prompt-0", "tool_use_id": own_id}
            main = {key: value for key, value in payload.items() if key != "agent_id"}
            hook.through_the_file(main | same)


def fixed_calls(sessions, folder, project):
    homes = {calls: folder / str(calls) for calls in (10, 2_000)}
    for calls, home in homes.items():
        fill(home, sessions, calls - 1)
        timed(hook.HOOK, {}, home)  # The first hook writes the bytecode.
    cases = {line: [call("Bash", text, command=line)] for line, text in CASES.items()}
    edit = call("Edit", "ok", file_path=f"{project}/a.ts", old_string="a", new_string="b")
    tests = cases["npm test 2>&1 | tail -20"]
    cases["the same tests again, after an edit"] = [*tests, edit, *tests]
    cases["an edit"] = [edit]
    cases["the end of a turn"] = [*tests, says("I changed the total, and all tests pass.")]
    peer = shutil.which("cc-safety-net")
    print("times the baseline, on the clock (and in CPU), the median of", ROUNDS)
    for name, spans in cases.items():
        events = list(hook.payloads(spans, project))
        last = [each for each in events if each.get("tool_use_id") == events[-1].get("tool_use_id")]
        for payload in last:
            earlier = events[: events.index(payload)]
            early, late = (after(earlier, payload, home) for home in homes.values())
            growth = shown([b / a for a, b in zip(early, late, strict=True)])
            line = f"{name}, {payload['hook_event_name']}: call 10 {shown(early)}"
            line += f", call 2,000 {shown(late)}, growth {growth}"
            if peer and payload["hook_event_name"] == "PreToolUse":
                theirs = [peer, "hook", "--claude-code"]
                pairs = [ratios(payload, homes[10], theirs) for _ in range(ROUNDS)]
                line += f"; cc-safety-net {shown(medians(pairs))}"
            print(line, flush=True)


def after(earlier, payload, home):
    """The ratios of one event, each time on a new copy of the home."""
    pairs = []
    for _ in range(ROUNDS):
        copy = shutil.copytree(home, home.with_name("copy"))
        with hook.at_home(copy):
            for event in earlier:
                hook.through_the_file(event)
        pairs.append(ratios(payload, copy))
        shutil.rmtree(copy)
    return medians(pairs)


def sampled_calls(sessions, home):
    """Shell calls at random, each at its own place in its session."""
    home.mkdir()
    timed(hook.HOOK, {}, home)
    shell = [
        place(each) for events in sessions for each in events if each.get("tool_name") == "Bash"
    ]
    chosen = set(random.Random(0).sample(sorted(set(shell)), SAMPLED_CALLS))
    found = {"before the call": [], "after it": []}
    for events in sessions:
        last = max((at for at, each in enumerate(events) if place(each) in chosen), default=-1)
        for payload in events[: last + 1]:
            if place(payload) in chosen:
                is_before = payload["hook_event_name"] == "PreToolUse"
                found["before the call" if is_before else "after it"].append(ratios(payload, home))
            else:
                with hook.at_home(home):
                    hook.through_the_file(payload)
    print(f"\n{SAMPLED_CALLS} real shell calls:")
    for moment, pairs in found.items():
        high = [statistics.quantiles(each, n=10)[-1] for each in zip(*pairs, strict=True)]
        print(f"{moment}: median {shown(medians(pairs))}, 90th percentile {shown(high)}")


def place(payload):
    return payload["session_id"], payload.get("tool_use_id", "")


def same_decisions(name, sessions, home):
    home.mkdir()
    counts, acts = Counter(), Counter()
    for events in sessions:
        with hook.at_home(home):
            in_full = hook.in_full(events)
            quick = [(payload, *with_work(payload)) for payload in events]
        for (payload, reply, is_quick), expected in zip(quick, in_full, strict=True):
            ours, full = hook.verdict(reply), hook.verdict(expected)
            acts[full[0]] += 1
            counts["verdicts"] += ours[:2] != full[:2]
            counts["texts"] += ours[:2] == full[:2] and ours != full
            if ours != full:
                print(f"  {place(payload)}\n    in the hook {ours}\n    in memory   {full}")
            if payload.get("tool_name") == "Bash":
                counts["shell"] += 1
                counts["quick"] += is_quick
    print(f"\n{name}: {dict(acts)}")
    print(f"another verdict than in memory: {share(counts['verdicts'], acts.total())}")
    print(f"another wording: {counts['texts']}")
    print(f"shell events with no judging or replay: {share(counts['quick'], counts['shell'])}")


def with_work(payload):
    """The reply, and whether the hook neither judged a loss nor replayed its journal."""
    with (
        mock.patch.object(_losses_live, "loss_ahead", wraps=_losses_live.loss_ahead) as judged,
        mock.patch.object(_replay, "_catch_up", wraps=_replay._catch_up) as replayed,
    ):
        reply = hook.through_the_file(payload)
    return reply, not (judged.called or replayed.called)
