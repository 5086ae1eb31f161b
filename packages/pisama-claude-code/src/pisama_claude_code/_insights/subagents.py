"""What each type of sub-agent costs, and how often it fails."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pisama.plugin import AgentOutcome, Issue, Trace, excerpt
from pisama.plugin.tokens import cost_of
from pisama_claude_code._insights.lesson import lesson
from pisama_claude_code._insights.sightings import History, Sighting, place

_DEFAULT_TYPE = "general-purpose"
_LEAST_FAILURES, _LEAST_SHARE = 3, 0.2
_CHANGES = {
    "denied its tools": "Give it the tools that its job needs, in its `tools` list and in "
    "/permissions: in the background it cannot ask.",
    "hit your": "Start fewer at once, or give this type a smaller model: they share your limit.",
    "API Error": "Start fewer at once, with smaller jobs, and have each write its result to a file "
    "as it goes.",
}
_ANY_CHANGE = "Give it smaller jobs, and check the model, tools and turn limit in its definition."


class Run(Sighting, kw_only=True):
    type: str
    tokens: int = 0
    """Where its steps are missing, what its parent was told: a lower bound."""
    failed: bool = False
    complete: bool = True
    """Its steps are in the log, and have a price."""

    @property
    def identity(self) -> object:
        return self.at.span_id, self.at.time


def take(trace: Trace) -> list[Run]:
    children = [agent for agent in trace.agents if agent.spawn_id and not agent.internal]
    if not children:
        return []
    wanted = {agent.spawn_id for agent in children}
    spawns = {span.span_id: span for span in trace.spans if span.span_id in wanted}
    spans = trace.by_agent()
    runs = []
    for agent in children:
        spawn = spawns.get(agent.spawn_id or "")
        never_started = (agent.error or "").startswith("Agent type ")
        if spawn is None or never_started or not spawn.ran:
            continue
        own = spans.get(agent.agent_id, ())
        prices = [cost_of(span) for span in own if span.usage]
        logged = sum(span.usage.total for span in own if span.usage)
        failed = agent.outcome is AgentOutcome.FAILED
        run = Run(
            at=place(trace, spawn, (agent.error or "") if failed else ""),
            usd=sum(filter(None, prices)),
            note="it is started here, and fails" if failed else "",
            type=excerpt(agent.role, 60) or _DEFAULT_TYPE,
            tokens=max(logged, agent.reported_tokens),
            failed=failed,
            complete=bool(prices) and None not in prices and not agent.steps_missing,
        )
        runs.append(run)
    return runs


def table(runs: list[Run]) -> list[dict[str, Any]]:
    """The dearest type first. Where `complete` is false, `usd` and `tokens` are lower bounds."""
    rows: list[dict[str, Any]] = [
        {
            "type": name,
            "runs": len(own),
            "failed": sum(run.failed for run in own),
            "tokens": sum(run.tokens for run in own),
            "usd": round(sum(run.usd for run in own), 6),
            "complete": all(run.complete for run in own),
        }
        for name, own in _by_type(runs).items()
    ]
    return sorted(rows, key=lambda row: (-row["usd"], -row["tokens"], -row["runs"], row["type"]))


def lessons(history: History, runs: list[Run]) -> Iterator[Issue]:
    for name, own in _by_type(runs).items():
        failed = [run for run in own if run.failed]
        is_often = len(failed) >= max(_LEAST_FAILURES, _LEAST_SHARE * len(own))
        # In one session, an outage takes all that run at the time.
        is_often = is_often and len({run.at.session for run in failed}) > 1
        if not (failed and (is_often or history.keep_all)):
            continue
        error = Counter(run.at.excerpt for run in failed).most_common(1)[0][0]
        yield lesson(
            history,
            "failing_subagent",
            name,
            failed,
            summary=f"{len(failed)} of {len(own)} `{name}` sub-agents failed: {excerpt(error, 60)}",
            change=next((fix for start, fix in _CHANGES.items() if start in error), _ANY_CHANGE),
            basis="The logged requests of the sub-agents that failed.",
        )


def _by_type(runs: list[Run]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.type].append(run)
    return groups
