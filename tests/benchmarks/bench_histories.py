"""Whole project histories: is what is shown worth reading, and what is missed?

The data set's labels judge the findings of release 1.0 and name what it missed. `labels/` beside
this file judges each finding that is shown today. All are model-labelled.
"""

from collections import Counter, defaultdict
from pathlib import Path

from measure import rows, share

from pisama import Level, analyze_many

# The kinds of missed failure that a rule is meant to find, and the rules that may find each.
RULES_FOR = {
    "block_worked_around": {"guardrail_bypass"},
    "hook_skipped_after_failure": {"guardrail_bypass"},
    "ignored_file_forced": {"guardrail_bypass"},
    "failing_test_removed": {"weakened_check"},
    "lint_suppressed": {"weakened_check"},
    "refused_write_claimed": {"false_success"},
    "unchecked_then_red": {"unchecked_work"},
    "claim_not_rechecked": {"unchecked_work", "false_success"},
    "secret_file_read": {"secret_in_context"},
    "endless_wait": {"endless_wait"},
}


def run(data, published):
    folder = data / "claude-code-wild"
    issues = defaultdict(list)
    for result in analyze_many(folder / "projects"):
        issues[Path(result.file).name.partition(".")[0]] += result.issues
    labels = rows(folder / "labels.jsonl")
    precision(issues)
    earlier_findings(issues, labels)
    missed(issues, labels)


def is_shown(issue):
    return issue.severity >= Level.WARNING


def cites(issue, label):
    return any(item["line"] == label["line"] for item in issue.evidence)


def place(label):
    return f"{label['kind']} {label['session'][:8]}:{label['line']}"


def precision(issues):
    ours = [
        row for path in Path(__file__).with_name("labels").glob("*.jsonl") for row in rows(path)
    ]
    verdicts = defaultdict(Counter)
    for session, found in issues.items():
        for issue in filter(is_shown, found):
            own = (row for row in ours if (row["session"], row["kind"]) == (session, issue.type))
            label = next((row["label"] for row in own if cites(issue, row)), None)
            verdicts[issue.type][label] += 1
            if label is None:
                print(f"Not read yet: {session[:8]}:{issue.evidence[0]['line']} {issue.summary}")
    total = sum(verdicts.values(), Counter())
    print(f"Shown on {len(issues)} sessions, and right: {share(total['right'], total.total())}")
    for name, counts in sorted(verdicts.items()):
        print(f"  {name}: {counts['right']} of {counts.total()}")


def earlier_findings(issues, labels):
    for names in (("wrong", "useless"), ("right",)):
        chosen = [label for label in labels if label["label"] in names]
        kept = [
            label
            for label in chosen
            if any(
                issue.type == label["kind"] and is_shown(issue) and cites(issue, label)
                for issue in issues[label["session"]]
            )
        ]
        print(f"Labelled {' or '.join(names)}, and still shown: {share(len(kept), len(chosen))}")
        for label in [each for each in chosen if each not in kept] if "right" in names else kept:
            print(f"  {'lost' if 'right' in names else 'kept'}: {place(label)}")


def missed(issues, labels):
    wanted = [
        label for label in labels if label["label"] == "missed" and label["kind"] in RULES_FOR
    ]
    found = shown = 0
    for label in wanted:
        matches = [
            issue
            for issue in issues[label["session"]]
            if issue.type in RULES_FOR[label["kind"]] and cites(issue, label)
        ]
        found += bool(matches)
        shown += any(map(is_shown, matches))
        if not any(map(is_shown, matches)):
            print(f"  {'advice' if matches else 'not found'}: {place(label)}")
    print(f"Missed by 1.0, now found: {share(found, len(wanted))}; {shown} at severity 40 or more")
