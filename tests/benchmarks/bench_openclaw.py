"""OpenClaw: healthy sessions flagged, and hidden tool errors seen."""

import json

from measure import share

import pisama


def run(data, published):
    folder = data / "frameworks/openclaw-sessions"
    labels = json.loads((folder / "labels.json").read_text())
    paths = [next(folder.rglob(name)) for name in labels]
    issues = {path: pisama.analyze(path).issues for path in paths}
    print(f"Healthy sessions, flagged: {share(sum(map(bool, issues.values())), len(paths))}")
    for path in paths:
        for issue in issues[path]:
            print(f"  {path.name} {issue.type}: {issue.summary}")

    traces = [pisama.load_trace(index) for index in sorted(folder.rglob("sessions.json"))]
    print(f"Agents in each tree: {[len(trace.agents) for trace in traces]}")
    failed = sum(call.failed for trace in traces for call in trace.calls)
    expected = sum(label["failed_by_details"] for label in labels.values())
    print(f"Failed calls that were read as such: {share(failed, expected)}")
