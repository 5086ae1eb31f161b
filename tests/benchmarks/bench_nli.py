"""The self-check and grounding with the entailment model.

It needs the `nli` group and `pisama nli download`. The first run takes half an hour of CPU.
"""

import bench_self_check
from bench_grounding import by_source, held_out, report
from fit_grounding import examples, flags, remembering_model

from pisama._text.nli.loading import model_folder


def run(data, published):
    if not model_folder().is_dir():
        print("Skipped: run `pisama nli download` first.")
        return
    entailment = remembering_model()
    bench_self_check.run(data, published, entailment)
    found = examples(data, entailment)
    sample = [row for row in found if row["source"] != "tools" and "with_model" in row]
    weights = held_out(found, by_source)
    print(f"\nBalanced accuracy (false alarms) on {len(sample)} rows, source left out")
    report("rules", sample, {id(r): flags(r, weights[by_source(r)]) for r in sample})
    report("model", sample, {id(r): flags(r["with_model"], weights[by_source(r)]) for r in sample})
