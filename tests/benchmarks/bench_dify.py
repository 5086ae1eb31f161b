"""Dify: published apps flagged, and the API documentation's example runs read."""

import json

import yaml
from measure import offline, share

import pisama

PUBLISHED = """
import json, sys, pisama_detectors as d
checks = [getattr(d, name) for name in dir(d) if name.startswith("detect_dify_")]
print(sum(any(check(each).detected for check in checks) for each in json.load(sys.stdin)))
"""


def run(data, published):
    for title, name in (("Published apps", "dify-apps"), ("Documentation examples", "dify-runs")):
        folder = data / "frameworks" / name
        paths = [folder / file for file in json.loads((folder / "labels.json").read_text())]
        issues = {path: pisama.analyze(path).issues for path in paths}
        print(f"{title}, all read; flagged: {share(sum(map(bool, issues.values())), len(paths))}")
        for path in paths:
            for issue in issues[path]:
                print(f"  {path.name} {issue.type}: {issue.summary}")
        if published and name == "dify-apps":
            apps = [yaml.safe_load(path.read_bytes()) for path in paths]
            flagged = offline(published, PUBLISHED, apps)
            print(
                f"  the published package, which finds no nodes, flags {share(flagged, len(apps))}"
            )
