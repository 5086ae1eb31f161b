"""Grounding: accuracy by slice, transfer to an unseen source, tool reports and speed."""

import zlib
from statistics import mean

from fit_grounding import examples, fit_all, flags
from measure import cpu_seconds, offline, share

from pisama_detectors import detect_hallucination
from support.tool_reports import UNSEEN, tool_reports

PUBLISHED = """
import json, sys
from pisama_detectors import detect_hallucination
print(json.dumps([bool(detect_hallucination(*case).detected) for case in json.load(sys.stdin)]))
"""


def run(data, published):
    found = examples(data)
    public = [row for row in found if row["source"] != "tools"]
    print("Balanced accuracy (false alarms)\n")
    for title, part in (("5 folds by document", fold), ("source left out", by_source)):
        weights = held_out(found, part)
        report(title, public, {id(row): flags(row, weights[part(row)]) for row in public})
    unseen = tool_reports(UNSEEN)
    cases = [(said, [text]) for text, said, _ in unseen]
    verdicts = {"ours": [detect_hallucination(*case).detected for case in cases]}
    if published:
        theirs = offline(published, PUBLISHED, [(row["output"], row["sources"]) for row in public])
        report("published", public, dict(zip(map(id, public), theirs, strict=True)))
        verdicts["published"] = offline(published, PUBLISHED, cases)
    for name, flagged in verdicts.items():
        right = sum(flag == case[2] for flag, case in zip(flagged, unseen, strict=True))
        print(f"Tool reports not tuned on, {name}: {share(right, len(unseen))} right")
    speed(public)


def fold(row):
    return zlib.crc32(row["group"].encode()) % 5


def by_source(row):
    return row["source"]


def held_out(found, part):
    """For each part, the weights fitted without it."""
    names = set(map(part, found))
    return {name: fit_all([row for row in found if part(row) != name]) for name in names}


def report(title, public, flagged):
    cells, scores = [], []
    for name in sorted({row["slice"] for row in public}):
        recall, alarms = (
            mean(flagged[id(r)] for r in public if (r["slice"], r["hallucinated"]) == (name, label))
            for label in (True, False)
        )
        scores.append((recall + 1 - alarms) / 2)
        cells.append(f"{name} {scores[-1]:.2f} ({alarms:.0%})")
    print(f"{title}: mean {mean(scores):.3f}; {', '.join(cells)}")


def speed(public):
    prose = "\n".join(dict.fromkeys(text for row in public for text in row["sources"]))
    output = public[0]["output"]
    for name, text in (("sources", prose), ("one line", " ".join(prose.split()))):
        small, large = (
            cpu_seconds(lambda part=text[:size]: detect_hallucination(output, [part]))
            for size in (100_000, 1_000_000)
        )
        print(f"1 MB of {name}: {large:.2f} s of CPU, {large / small:.1f} times that of 100 kB")
