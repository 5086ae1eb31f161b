"""Fit the weights of the grounding score and write them into the package.

    uv run --group test --group nli python tests/benchmarks/fit_grounding.py DATA

An output is hallucinated if any of its claims is, so the likelihood is a noisy-or of logistic
claims. Sentences that RAGTruth marks also count on their own. Slices and classes weigh the same.
There are two sets of weights: for the rules alone, and for claims that the model has read.
"""

import hashlib
import json
import math
import sys
import zlib
from collections import Counter
from importlib.resources import files
from operator import mul
from pathlib import Path

from measure import rows

from pisama._text.grounding import model
from pisama._text.grounding.entailment import ENTAILED, premise
from pisama._text.grounding.passages import Index
from pisama._text.grounding.proof import proof_against
from pisama._text.grounding.support import may_be_paraphrase, shortfall
from pisama._text.grounding.verdict import comparisons
from pisama._text.nli.loading import load_entailment, model_folder

RIDGE = 0.01
# The model is slow, so it reads one in this many rows of a slice.
ONE_IN = {"ragtruth/qa": 8, "ragtruth/summary": 8, "summedits": 4, "wice": 4}


def remembering_model():
    """The downloaded model, with its scores kept in a file beside it."""
    path = model_folder() / "benchmark-scores.jsonl"
    known = dict(rows(path)) if path.exists() else {}

    def entailment(*pair):
        key = hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:16]
        if key not in known:
            known[key] = load_entailment("nli")(*pair)
            with path.open("a") as scores:
                print(json.dumps([key, known[key]]), file=scores)
        return known[key]

    return entailment


def examples(data, entailment=None):
    """The public rows and our tool reports, each with the features of its unverified claims.

    With a model, a row of the sample also has `with_model`: itself, as judged with the model.
    """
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
        compared = comparisons(row["output"], index, nothing)
        if entailment and zlib.crc32(row.get("id", "").encode()) % ONE_IN.get(row["slice"], 1) == 0:
            row["with_model"] = row | _judged(row, compared, entailment)
        row |= _judged(row, compared, None)
    return found


def _judged(row, compared, entailment):
    """As `verdict.judge` goes about it, up to the weights."""
    ruled = any(proof_against(each) for _, each in compared)
    claims, marked = [], []
    left_open = [] if ruled else [(claim, each) for claim, each in compared if shortfall(each)]
    for claim, each in left_open:
        shown = " ".join(passage.text for passage in premise(each)) if entailment else ""
        chance = entailment(shown, each.text) if shown else None
        if chance is not None and chance >= ENTAILED and may_be_paraphrase(each):
            continue
        ruled |= chance is None and bool(model.decisive(each))
        claims.append(model.features(each, len(left_open), chance))
        spans = row.get("spans") or ()
        marked.append(any(s["start"] < claim.end and s["end"] > claim.start for s in spans))
    return {"ruled": ruled, "claims": claims, "marked": marked}


def fit_all(found):
    """The content of weights.json; without `with_model` rows, only that of the rules."""
    sample = [row["with_model"] for row in found if "with_model" in row]
    read = [row for row in sample if all("entailed" in claim for claim in row["claims"])]
    return {"rules": fit(found)} | ({"entailment": fit(read)} if read else {})


def fit(found):
    sizes = Counter((row["slice"], row["hallucinated"]) for row in found)
    bags, names = [], []
    for row in found:
        if row["ruled"] or not row["claims"]:
            continue
        names = list(row["claims"][0])
        label, claims = row["hallucinated"], [list(each.values()) for each in row["claims"]]
        weight = 1 / sizes[row["slice"], label]
        bags.append((claims, label, weight))
        if row["source"] == "ragtruth":
            share = weight / 2 / math.sqrt(len(claims))
            bags += [([x], y, share) for x, y in zip(claims, row["marked"], strict=True)]
    weights = [-2.0 if name == "bias" else 0.0 for name in names]
    for _ in range(8):
        weights = [w + step for w, step in zip(weights, _fisher_step(bags, weights), strict=True)]
    return dict(zip(names, weights, strict=True))


def flags(row, weights):
    risks = (
        _logistic(
            weights["entailment" if "entailed" in claim else "rules"].values(), claim.values()
        )
        for claim in row["claims"]
    )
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
    fitted = {
        tier: {name: round(weight, 3) for name, weight in weights.items()}
        for tier, weights in fit_all(examples(Path(sys.argv[1]), remembering_model())).items()
    }
    target = files("pisama._text.grounding") / "weights.json"
    target.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")
