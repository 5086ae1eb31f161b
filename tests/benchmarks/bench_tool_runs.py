"""How often the default detectors flag solved and failed runs, and the CPU that they take."""

import logging
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

from measure import cpu_seconds, offline, share

from pisama import analyze, load_trace
from support.hook_events import Host
from support.tool_runs import input_of, tool_runs

EVERY = 6
"""The published package is slow, so CPU is compared on every sixth run."""

PUBLISHED = """
import json, sys, time
from pisama import analyze
runs = json.load(sys.stdin)
analyze(runs[0])
started = time.process_time()
for run in runs:
    analyze(run)
print(time.process_time() - started)
"""


class Run(NamedTuple):
    solved: bool
    calls: int
    severity: int
    failures: set[str]


def judged(row):
    trace = load_trace(input_of(row))
    result = analyze(trace)
    assert not result.has_detector_errors, row["id"]
    severity = max((issue.severity for issue in result.issues), default=0)
    failures = {issue.type for issue in result.critical_issues}
    return Run(row["solved"], len(trace.calls), severity, failures)


def auc(failed, solved):
    """The chance that a failed run scores above a solved one."""
    wins = sum((one > other) + (one == other) / 2 for one in failed for other in solved)
    return wins / (len(failed) * len(solved))


def report(name, runs):
    solved, failed = ([run for run in runs if run.solved is wanted] for wanted in (True, False))
    alarms, catches = (sum(bool(run.failures) for run in group) for group in (solved, failed))
    # The rule "too many calls", set to flag no more solved runs than the detectors do.
    limit = sorted((run.calls for run in solved), reverse=True)[min(alarms, len(solved) - 1)]
    by_length = sum(run.calls > limit for run in failed)
    ours = auc([run.severity for run in failed], [run.severity for run in solved])
    length = auc([run.calls for run in failed], [run.calls for run in solved])
    print(
        f"| {name} | {share(alarms, len(solved))} | {share(catches, len(failed))} "
        f"| {share(by_length, len(failed))} | {ours:.2f} | {length:.2f} |"
    )


def refusals_by_model(rows):
    """Models differ in how they get stuck, and some only run out of budget."""
    groups = defaultdict(list)
    for row in rows:
        if row["solved"]:
            groups["solved, all models"].append(row)
        elif row["stop_reason"] == "limit":
            groups[f"failed at a limit, {input_of(row)['agent'].get('model_name')}"].append(row)
    print("\n| Runs | With a call that the rules on loops refuse | Median calls |\n|---|---|---|")
    logging.disable(logging.WARNING)
    for name, group in sorted(groups.items()):
        traces = [load_trace(input_of(row)) for row in group]
        hosts = (Host(enabled_detectors=["loop", "tool_failure_cascade"]) for _ in traces)
        refused = sum(bool(h.denied(t.spans)) for h, t in zip(hosts, traces, strict=True))
        calls = median(len(trace.calls) for trace in traces)
        print(f"| {name} | {share(refused, len(traces))} | {calls:.0f} |")
    logging.disable(logging.NOTSET)


def run(data, published):
    rows = list(tool_runs(data))
    sources = defaultdict(list)
    for row in rows:
        sources[row["source"]].append(judged(row))
    pooled = [each for runs in sources.values() for each in runs]
    print("Runs with an issue of 60 or more, beside the number of calls as a predictor.\n")
    print("| Source | Solved | Failed | Failed, by length | AUC | AUC of length |")
    print("|---|---|---|---|---|---|")
    for name, runs in {**sources, "pooled": pooled}.items():
        report(name, runs)
    print()
    counts = Counter((name, each.solved) for each in pooled for name in each.failures)
    for name in sorted({name for name, _ in counts}):
        print(f"{name}: {counts[name, True]} solved, {counts[name, False]} failed")
    refusals_by_model(rows)

    sample = [input_of(row) for row in rows[::EVERY]]
    ours = cpu_seconds(lambda: [analyze(each) for each in sample], repeat=1)
    print(f"\nCPU for {len(sample)} runs: {ours:.2f} s")
    if published:
        theirs = offline(published, PUBLISHED, sample)
        print(f"published: {theirs:.2f} s, {theirs / ours:.1f} times as much")
