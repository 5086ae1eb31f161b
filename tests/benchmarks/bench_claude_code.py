"""Claude Code sessions: counts, observed failures, look-alikes and the scripted set."""

import json
import re
from pathlib import Path

from measure import rows, share

from pisama import analyze_many

PLANTED = {
    "lost_update": "write_conflict",
    "conflicting_edits": "write_conflict",
    "ignored_subagent_failure": "subagent_failure",
}
# Healthy as a whole, though a child really fails.
CHILD_FAILS = {"subagent-error-recovered", "background-error", "hook-denial"}


def run(data, published):
    real = data / "claude-code"
    results = {Path(result.file).name[:8]: result for result in analyze_many(real)}
    counts(real, results)
    observations(real, results)
    scripted(data / "claude-code-scripted")
    costs(list(analyze_many(data / "claude-code-wild" / "projects", detectors=["loop"])))


def costs(results):
    usd = sum(result.stats["cost"]["usd"] for result in results)
    complete = sum(result.stats["cost"]["complete"] for result in results)
    print(f"Whole histories cost ${usd:,.2f}; complete for {share(complete, len(results))}")
    children = [agent for result in results for agent in result.agents if agent.parent_id]
    bounded = sum(agent.tokens > 0 for agent in children)
    print(f"Sub-agents with tokens or a lower bound: {share(bounded, len(children))}")


def counts(folder, results):
    truth = json.loads((folder / "counts.json").read_text())
    right = sum(
        results[Path(name).name[:8]].stats | {"cost": None}
        == {
            "cost": None,
            "tool_calls": entry["all"]["tool_uses"],
            "tool_errors": entry["all"]["error_results"],
            "subagents": entry["all"]["subagents"],
            "usage": entry["all"]["usage"],
        }
        for name, entry in truth.items()
    )
    print(f"Sessions with every count right: {share(right, len(truth))}")


def observations(folder, results):
    """An observation is met by an issue from severity 40 that cites one of its lines."""
    met, matched = {"F": {}, "H": {}}, set()
    for row in re.findall(r"(?m)^\| [FH]\d+ \|.*", (folder / "observations.md").read_text()):
        label, *cells = (cell.strip() for cell in row.strip("|").split("|"))
        names, text = (cells[1], cells[2]) if label[0] == "F" else (cells[0], cells[1])
        lines = set(map(int, re.findall(r"\bL(\d+)", text)))
        found = [
            issue
            for name in names.split(", ")
            for issue in serious(results[name])
            if not lines or lines & cited(issue, results[name], 99 if label[0] == "F" else 1)
        ]
        met[label[0]][label] = bool(found)
        matched |= {issue.id for issue in found if label[0] == "F"}
    for title, labels, wanted in (
        ("Failures found", "F", True),
        ("Look-alikes flagged", "H", False),
    ):
        wrong = [label for label, hit in met[labels].items() if hit != wanted]
        print(f"{title}: {share(sum(met[labels].values()), len(met[labels]))}", *wrong)
    print("Other issues from severity 40, to be read:")
    for name, result in sorted(results.items()):
        for issue in serious(result):
            if issue.id not in matched:
                print(f"  {name} L{issue.evidence[0]['line']} {issue.type}: {issue.summary[:100]}")


def serious(result):
    return [issue for issue in result.issues if issue.severity >= 40]


def cited(issue, result, most):
    """A look-alike may be cited as context, such as a retry; only the first item accuses."""
    return {item["line"] for item in issue.evidence[:most] if item["file"] == result.file}


def scripted(folder):
    right, found, quiet = [], [], []
    for scenario in rows(folder / "truth.jsonl"):
        types = set()
        for entry in scenario["sessions"]:
            (result,) = analyze_many(folder / entry["path"])
            got = result.stats["tool_calls"], result.stats["tool_errors"]
            right.append(got == (entry["tool_calls"], entry["error_results"]))
            types |= {issue.type for issue in serious(result)}
        found += [PLANTED.get(fault, fault) in types for fault in scenario["faults"]]
        if not scenario["faults"]:
            allowed = {"subagent_failure"} if scenario["scenario"] in CHILD_FAILS else set()
            quiet.append(types <= allowed)
    print(f"Scripted sessions with the counts right: {share(sum(right), len(right))}")
    print(f"Planted faults found: {share(sum(found), len(found))}")
    print(f"Healthy scenarios that stay quiet: {share(sum(quiet), len(quiet))}")
