"""n8n: failed executions caught, and healthy executions and published workflows flagged."""

import json

from measure import offline, share

import pisama

PUBLISHED = """
import json, sys, pisama_detectors as d
checks = [getattr(d, name) for name in dir(d) if name.startswith("detect_n8n_")]
print(json.dumps([any(check(each).detected for check in checks) for each in json.load(sys.stdin)]))
"""


def labelled(folder):
    labels = json.loads((folder / "labels.json").read_text())
    return {folder / name: label for name, label in labels.items()}


def run(data, published):
    executions = labelled(data / "frameworks/n8n-executions")
    workflows = labelled(data / "frameworks/n8n-workflows")
    issues = {path: pisama.analyze(path).issues for path in executions | workflows}

    failed = {path: [label["error_node"]] for path, label in executions.items() if label["failed"]}
    continued = {
        path: nodes
        for path, label in executions.items()
        if path not in failed and (nodes := label["continued_error_nodes"])
    }
    healthy = [path for path in executions if path not in failed and path not in continued]
    for title, paths in (("Failed executions", failed), ("Continued past an error", continued)):
        named = sum(
            any(issue.details.get("node") in nodes for issue in issues[path])
            for path, nodes in paths.items()
        )
        print(f"{title}, caught with the node named: {share(named, len(paths))}")
        compare(published, paths)
    for title, paths in (("Healthy executions", healthy), ("Published workflows", workflows)):
        print(f"{title}, flagged: {share(sum(bool(issues[path]) for path in paths), len(paths))}")
        compare(published, paths)
        for path in paths:
            for issue in issues[path]:
                print(f"  {path.name} {issue.type}: {issue.summary}")


def compare(published, paths):
    if published:
        documents = [json.loads(path.read_bytes()) for path in paths]
        objects = [each for each in documents if isinstance(each, dict)]
        flagged = sum(offline(published, PUBLISHED, objects))
        print(f"  the published package flags {share(flagged, len(paths))}")
