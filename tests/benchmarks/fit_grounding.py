"""Fit the weights of the grounding model and write them into the package.

    uv run --group test python tests/benchmarks/fit_grounding.py DATA

An output is hallucinated if any of its claims is, so the likelihood is a noisy-or of logistic
claims. Sentences that RAGTruth marks also count on their own. Slices and classes weigh the same.
"""

import json
import math
import sys
from collections import Counter
from importlib.resources import files
from operator import mul
from pathlib import Path

from measure import rows

from pisama._text.grounding import model
from pisama._text.grounding.passages import Index
from pisama._text.grounding.verdict import claims_of, compare

FALSE_ALARM_COST = 1.05
RIDGE = 0.004


def examples(data):
    """The public rows and our tool reports, each with the features of its claims."""
    from support.tool_reports import tool_reports

    found = rows(data / "grounding" / "grounding.jsonl.gz")
    found += [
        {"source": "tools", "group": text, "sources": [text], "output": said, "hallucinated": false}
        for text, said, false in tool_reports()
    ]
    sources, nothing = None, Index([])
    for row in sorted(found, key=lambda row: row["group"]):
        if row["sources"] != sources:
            sources, index = row["sources"], Index(row["sources"])
        row["slice"] = f"ragtruth/{row['task']}" if row["source"] == "ragtruth" else row["source"]
        row["ruled"], row["claims"], row["marked"] = False, [], []
        pieces = claims_of(row["output"])
        for text, start, end in pieces:
            if (claim := compare(text, index, nothing)).terms:
                row["ruled"] |= bool(model.decisive(claim))
                row["claims"].append(model.features(claim, len(pieces)))
                spans = row.get("spans") or ()
                row["marked"].append(any(s["start"] < end and s["end"] > start for s in spans))
    return found


def fit(found):
    sizes = Counter((row["slice"], row["hallucinated"]) for row in found)
    bags = []
    for row in found:
        if row["ruled"] or not row["claims"]:
            continue
        label, claims = row["hallucinated"], [list(each.values()) for each in row["claims"]]
        weight = (1 if label else FALSE_ALARM_COST) / sizes[row["slice"], label]
        bags.append((claims, label, weight))
        if row["source"] == "ragtruth":
            share = weight / 2 / math.sqrt(len(claims))
            bags += [([x], y, share) for x, y in zip(claims, row["marked"], strict=True)]
    names = list(found[0]["claims"][0])
    weights = [-2.0 if name == "bias" else 0.0 for name in names]
    for _ in range(8):
        weights = [w + step for w, step in zip(weights, _fisher_step(bags, weights), strict=True)]
    return dict(zip(names, weights, strict=True))


def flags(row, weights):
    risks = (_logistic(weights.values(), claim.values()) for claim in row["claims"])
    return row["ruled"] or math.prod(1 - risk for risk in risks) < 0.5


def _logistic(weights, claim):
    return 1 / (1 + math.exp(-sum(map(mul, weights, claim))))


def _fisher_step(bags, weights):
    slopes, residuals = [], []
    for claims, label, weight in bags:
        risks = [_logistic(weights, claim) for claim in claims]
        clean = min(max(math.prod(1 - risk for risk in risks), 1e-6), 1 - 1e-6)
        scale = math.sqrt(weight / (clean * (1 - clean)))
        columns = zip(*claims, strict=True)
        slopes.append([scale * clean * sum(map(mul, risks, column)) for column in columns])
        residuals.append(scale * (label - 1 + clean))
    columns = list(zip(*slopes, strict=True))
    system = [[sum(map(mul, one, other)) for other in [*columns, residuals]] for one in columns]
    for n, line in enumerate(system):
        line[n] += RIDGE
        line[-1] -= RIDGE * weights[n]
    for n in range(len(system)):  # Gauss-Jordan; the matrix is positive definite.
        pivot = [value / system[n][n] for value in system[n]]
        system = [[a - line[n] * b for a, b in zip(line, pivot, strict=True)] for line in system]
        system[n] = pivot
    return [line[-1] for line in system]


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    fitted = {name: round(w, 3) for name, w in fit(examples(Path(sys.argv[1]))).items()}
    target = files("pisama._text.grounding") / "weights.json"
    target.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")
