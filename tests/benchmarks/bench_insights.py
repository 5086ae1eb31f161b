"""`pisama-cc insights` on whole histories: its projects, and the lessons that it puts first.

The data set's labels name mistakes that recur. `labels/insights.jsonl` judges each lesson of a top
five by a line that it cites. All are model-labelled.
"""

import json
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from measure import rows, share

from support.commands import SCRIPTS

RECURRING = ("repeated_across_sessions", "cwd_drift")
NEAR = 3
"""A label may name a call, and a lesson its result."""


def run(data, published):
    wild = data / "claude-code-wild"
    projects = insights(wild / "projects")
    grouping(projects, wild)
    labelled_groups(projects, wild)
    top_fives(projects, "Whole histories")
    top_fives(insights(data / "claude-code"), "Picked sessions")


def insights(folder):
    command = [SCRIPTS / "pisama-cc", "insights", folder, "--json", "--no-cache", "--workers", "1"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["projects"]


def session_of(file):
    return Path(file).name.partition(".")[0]


def grouping(projects, wild):
    sessions = defaultdict(Counter)
    for file, entry in json.loads((wild / "index.json").read_text()).items():
        folder = next(record["cwd"] for record in rows(wild / file) if record.get("cwd"))
        sessions[folder][entry["origin"].partition(":")[0]] += 1
    found = [sum(map(sessions.__getitem__, each["folders"]), Counter()) for each in projects]
    largest = Counter()
    for repositories in found:
        largest |= repositories
    print(f"{len(sessions)} folders of {len(largest)} repositories make {len(found)} projects")
    print(f"Projects that mix repositories: {sum(len(each) > 1 for each in found)}")
    total = sum(each.total() for each in found)
    print(f"Sessions in the largest project of their repository: {share(largest.total(), total)}")


def labelled_groups(projects, wild):
    groups = defaultdict(list)
    for label in rows(wild / "labels.jsonl"):
        if label["kind"] in RECURRING:
            groups[label["project"], label["why"].partition(" Session ")[0]].append(label)
    found = 0
    for (_, why), labels in groups.items():
        places = [
            place
            for project in projects
            for place, lesson in enumerate(project["lessons"][:10], 1)
            if 2 * sum(cites(lesson, label) for label in labels) > len(labels)
        ]
        found += bool(places)
        print(f"  {f'place {places[0]}' if places else 'not found'}: {why}")
    print(f"Labelled groups in their project's top ten: {share(found, len(groups))}")


def cites(lesson, label):
    return any(
        session_of(item["file"]) == label["session"] and abs(item["line"] - label["line"]) <= NEAR
        for item in lesson["evidence"]
    )


def top_fives(projects, title):
    labels = rows(Path(__file__).with_name("labels") / "insights.jsonl")
    verdicts = Counter()
    for project in projects:
        for lesson in project["lessons"][:5]:
            own = (
                each for each in labels if each["kind"] == lesson["type"] and cites(lesson, each)
            )
            verdict = next((each["label"] for each in own), "not read yet")
            verdicts[verdict] += 1
            if verdict != "right":
                print(f"  {verdict}: {project['name']} {lesson['id']} {lesson['summary']}")
    print(f"{title}, top five worth acting on: {share(verdicts['right'], verdicts.total())}")
