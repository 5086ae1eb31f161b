"""The geometry of the HTML timeline: a lane for each agent, with idle gaps folded."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import accumulate, pairwise

from pisama._engine.job import AgentSummary
from pisama._model import Action, Issue, Span, SpanKind, Trace
from pisama._model.team import is_incoming
from pisama._reports.wording import duration

LANE_HEIGHT = 30
_IDLE_SECONDS = 300
_TICKS = 6


@dataclass
class Timeline:
    """Across, positions are percentages; down, pixels."""

    paths: dict[str, str]
    """SVG path data by CSS class: one element draws all marks of a kind, however many."""
    pins: dict[str, tuple[float, int]]
    """Where each issue stands, by its id."""
    ticks: list[tuple[float, str]]
    gaps: list[tuple[float, float, str]]


class _Scale:
    """Maps moments to percentages, giving each long silence the same narrow width."""

    def __init__(self, moments: Iterable[float], timed: bool) -> None:
        self._timed = timed
        self._moments = sorted(set(moments))
        steps = [later - earlier for earlier, later in pairwise(self._moments)]
        self._idle = [index for index, step in enumerate(steps) if step > _IDLE_SECONDS]
        active = sum(step for step in steps if step <= _IDLE_SECONDS) or 1
        folded = active * min(0.05, 0.3 / max(len(self._idle), 1))
        offsets = [0, *accumulate(folded if step > _IDLE_SECONDS else step for step in steps)]
        self._positions = [round(1.5 + 97 * x / (offsets[-1] or 1), 3) for x in offsets]

    def __call__(self, moment: float) -> float:
        return self._positions[min(bisect_left(self._moments, moment), len(self._moments) - 1)]

    def gaps(self) -> list[tuple[float, float, str]]:
        at, moments = self._positions, self._moments
        return [
            (at[i], at[i + 1] - at[i], duration(moments[i + 1] - moments[i])) for i in self._idle
        ]

    def ticks(self) -> Iterator[tuple[float, str]]:
        days = self._moments[-1] - self._moments[0] > 12 * 3600
        free_from = 0.0
        for position, moment in zip(self._positions, self._moments, strict=True):
            if free_from <= position < 92:
                free_from = position + 100 / _TICKS
                clock = datetime.fromtimestamp(moment, timezone.utc)
                label = clock.strftime("%b %d %H:%M" if days else "%H:%M:%S")
                yield position, label if self._timed else f"step {moment + 1:.0f}"


def draw(trace: Trace, lanes: list[AgentSummary], issues: list[Issue]) -> Timeline | None:
    heights = {a.agent_id: i * LANE_HEIGHT + LANE_HEIGHT // 2 for i, a in enumerate(lanes)}
    spans = [span for span in trace.spans if span.agent_id in heights]
    timed = sum(span.timed for span in spans) * 2 > len(spans)
    spans = [span for span in spans if span.timed or not timed]
    if not spans:
        return None
    moments = {
        span.span_id: (span.start_time.timestamp(), (span.end_time or span.start_time).timestamp())
        if timed
        else (index, index)
        for index, span in enumerate(spans)
    }
    scale = _Scale((moment for pair in moments.values() for moment in pair), timed)
    starts = {span_id: scale(pair[0]) for span_id, pair in moments.items()}
    ends = {span_id: scale(pair[1]) for span_id, pair in moments.items()}

    # Dicts as ordered sets: thousands of calls fall on the same few pixels.
    paths: dict[str, dict[str, None]] = defaultdict(dict)
    reach: dict[str, list[float]] = defaultdict(list)

    def link(kind: str, x: float, sender: str | None, recipient: str | None) -> None:
        if sender in heights and recipient in heights:
            paths[kind][f"M{x} {heights[sender]}V{heights[recipient]}"] = None
            paths[f"{kind} head"][f"M{x} {heights[recipient]}h0"] = None

    names = {agent.name: agent.agent_id for agent in trace.agents}
    logged = {span.agent_id for span in spans}
    for span in spans:
        x, y = starts[span.span_id], heights[span.agent_id]
        reach[span.agent_id] += x, ends[span.span_id]
        if kind := _mark(span):
            paths[kind][f"M{x:.2f} {y - 6}v12"] = None
        if span.action is Action.MESSAGE:
            link("message", x, span.agent_id, names.get(span.peer or "", span.peer))
        elif is_incoming(span) and span.peer:
            # A teammate may be known by its messages alone.
            reach[span.peer].append(x)
            if span.name == "message" and span.peer not in logged:
                link("message", x, span.peer, span.agent_id)
    for agent in trace.agents:
        for kind, at, pair in (
            ("spawn", starts.get(agent.spawn_id or ""), (agent.parent_id, agent.agent_id)),
            ("result", ends.get(agent.result_id or ""), (agent.agent_id, agent.parent_id)),
        ):
            if at is not None:
                link(kind, at, *pair)
                reach[agent.agent_id].append(at)
    for lane in lanes:
        if xs := reach[lane.agent_id]:
            bar = f"M{min(xs)} {heights[lane.agent_id]}H{max(xs)}"
            paths[f"life {lane.outcome.value}"][bar] = None

    by_id = {span.span_id: span for span in spans}
    pins = {}
    taken: set[tuple[int, int]] = set()
    for issue in issues:
        cited = (by_id.get(i) for item in issue.evidence for i in item.get("span_ids", ()))
        if first := next(filter(None, cited), None):
            x, y = starts[first.span_id], heights.get(first.peer or "", heights[first.agent_id])
            while (int(x / 2.5), y) in taken and x < 96:
                x += 2.5
            taken.add((int(x / 2.5), y))
            pins[issue.id] = x, y
    layers = sorted(paths, key=lambda kind: (not kind.startswith("life"), kind))
    data = {kind: "".join(paths[kind]) for kind in layers}
    return Timeline(data, pins, list(scale.ticks()), scale.gaps())


def _mark(span: Span) -> str | None:
    if span.failed:
        return "error"
    if span.action is not None:
        return "call write" if span.action is Action.WRITE else "call"
    return "prompt" if span.kind is SpanKind.USER_INPUT else None
