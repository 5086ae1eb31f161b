"""The verdicts of `check` on faithful answers and their false twins."""

import asyncio
from collections import Counter

from measure import share

from pisama.agents import check
from support.tool_reports import DEVELOPED_ON, HELD_OUT, TUNED_ON, UNSEEN, tool_reports

SETS = {
    "100 pairs, held out": HELD_OUT,
    "50 short reports, held out": UNSEEN,
    "501 answers and their twins, tuned on": DEVELOPED_ON,
    "300 short reports, tuned on": TUNED_ON,
}


def run(data, published, entailment=None):
    for title, path in SETS.items():
        print(title)
        counts = asyncio.run(verdicts(path, entailment))
        for name, is_false in (("faithful", False), ("false", True)):
            found = {v: counts[is_false, v] for v in ("passed", "unknown", "failed")}
            cells = (f"{v} {share(count, sum(found.values()))}" for v, count in found.items())
            print(f"  {name}: {', '.join(cells)}")


async def verdicts(path, entailment):
    counts = Counter()
    for source, said, is_false in tool_reports(path):
        result = await check(said, {"sources": [source]}, timeout_ms=600_000, entailment=entailment)
        counts[is_false, result["verdict"]] += 1
    return counts
