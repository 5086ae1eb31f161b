"""A loop in a sequence of plain states, which have no calls and results for `loop` to compare."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pisama._detectors._judgement import Judgement, leaves, quoted
from pisama._model import Level
from pisama._text.topics import similarity
from pisama._text.words import content_words, negated

FIX = "Stop or change the approach when a state comes back, and cap the number of steps."

# Fields that move on whether or not the agent does.
_COUNTER = (
    r"(?i)(?:^|[._])(?:step|iter(?:ation)?|turn|attempts?|retry|retries|seq(?:uence)?|round|latency"
    r"|duration|elapsed|tokens?)(?:_(?:num|number|count|index|id|ms))?$"
)
_STAMP = r"(?i)(?:^|[._])(?:timestamp|time|ts|(?:creat|updat)ed_at|(?:request|span|call)_id)$"
_TICK = r"(?i)(?<=attempt )\d+|(?<=retry )\d+|\b\d\d:\d\d:\d\d\S{0,8} "
# Figures, paths and labels such as the B of "plan B": another one is other work.
_MARK = r"\d+|\b\w+(?:[./]\w+)+|(?<=\w )[A-HJ-Z]\b"


def judge_loop(states: Sequence[Mapping[Any, Any]], window: int, threshold: float) -> Judgement:
    """Whether the last state is a return to one of the `window - 1` before it."""
    judgement = Judgement("loop", FIX)
    if len(states) < 3 or window < 2:
        return judgement.abstain("needs three states, and a window of two")
    recent = {at: _fields(states[at]) for at in range(len(states))[-window:]}
    last, current = recent.popitem()
    scores = {at: _likeness(fields, current) for at, fields in recent.items()}
    judgement.measures["raw_score"] = max(scores.values())
    # A state joins the cluster by its likeness to the current one, or to the member after it.
    cluster: list[int] = []
    for at in reversed(recent):
        chained = cluster and _likeness(recent[at], recent[cluster[-1]]) >= threshold
        if chained or scores[at] >= threshold:
            cluster.append(at)
    if cluster:
        start, times = cluster[-1], len(cluster) + 1
        judgement.measures |= {"loop_start_index": start, "loop_length": last - start}
        kind = "structural" if all(scores[at] == 1 for at in cluster) else "lexical"
        state = ", ".join(f"{path}: {text}" for path, text in current.items())
        summary = f"A state comes {times} times in the last {len(recent) + 1}: {quoted(state)}"
        judgement.add(
            kind,
            summary,
            severity=Level.WARNING + 10 if times == 2 else Level.FAILURE + 10,
            confidence=1 - 0.8 / times,
            states=state,
        )
    return judgement


def _fields(state: Mapping[Any, Any]) -> dict[str, str]:
    """The state without its clocks and counters, unless they are all that it has."""
    every = dict(leaves(state))
    kept = {
        path: re.sub(_TICK, "", str(value))
        for path, value in every.items()
        if not re.search(_STAMP, path)
        and not (isinstance(value, int | float) and re.search(_COUNTER, path))
    }
    return kept if kept.keys() - {"agent_id"} else {path: str(v) for path, v in every.items()}


def _likeness(first: dict[str, str], second: dict[str, str]) -> float:
    """That of the field that differs most. Only equal states reach 1."""
    if first.keys() != second.keys():
        return 0.0
    changed = (path for path in first if first[path] != second[path])
    return min((_rewording(first[path], second[path]) for path in changed), default=1.0)


def _rewording(first: str, second: str) -> float:
    marks = [(re.findall(_MARK, text), negated(text)) for text in (first, second)]
    wording = content_words(first)
    if marks[0] != marks[1] or not wording or " " not in first + second:
        return 0.0
    return min(0.99, similarity(wording, content_words(second)))
