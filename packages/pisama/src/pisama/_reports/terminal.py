"""The terminal report: each run's verdict, its issues with their proof, then its agents."""

from typing import Any

from pisama._engine.job import AgentSummary, FileResult
from pisama._model import MAIN_AGENT, AgentOutcome, Issue
from pisama._model.notices import GUARD_REFUSAL
from pisama._reports import wording
from pisama._reports.costs import Cost
from pisama._reports.screen import MARKS, STYLES, Screen, padded, shorten
from pisama._reports.totals import Totals
from pisama._reports.wording import compact, count

_OUTCOME_STYLES = {AgentOutcome.FAILED: "red", AgentOutcome.KILLED: "yellow"}
_MOST_AGENTS = 12
_MOST_EVIDENCE = 6
_MOST_STOPPED = 6
_ROOM_FOR_AN_AGENTS_FIGURES = 49


class TerminalReport:
    """Prints runs as they come, and the summary last."""

    def __init__(self, totals: Totals, min_severity: int, quiet: bool) -> None:
        self._screen = Screen()
        self._totals = totals
        self._min_severity = min_severity
        self._quiet = quiet
        self._only_result: FileResult | None = None

    def add(self, result: FileResult) -> None:
        noteworthy = result.error or visible_issues(result, self._min_severity)
        if noteworthy and not self._quiet:
            print_run(self._screen, result, self._min_severity)
        # A healthy run is shown only when it turns out to be the only one.
        self._only_result = result if self._totals.results == 1 and not noteworthy else None

    def finish(self) -> None:
        if self._only_result and not self._quiet:
            print_run(self._screen, self._only_result, self._min_severity)
        if self._totals.results > 1 or (self._totals.results and self._quiet):
            print_summary(self._screen, self._totals)


def visible_issues(result: FileResult, min_severity: int) -> list[Issue]:
    return [issue for issue in result.issues if issue.severity >= min_severity]


def print_run(screen: Screen, result: FileResult, min_severity: int, *, full: bool = False) -> None:
    level, headline = wording.verdict(result)
    verdict = f"{MARKS[level]} {headline}"
    title = shorten(result.title or "", screen.width - len(verdict) - 3)
    screen.line((verdict, f"bold {STYLES[level]}"), (title and f" · {title}", "bold"))
    if when_and_cost := [*_times(result), *_dollars(result.stats)]:
        screen.line("  " + " · ".join(when_and_cost))
    if result.format:
        screen.paragraph(" · ".join(wording.facts(result)), "  ", "dim")
        screen.line((f"  {result.file}", "dim"))
    if result.error:
        screen.line(f"  {result.error['message']}")
    visible = visible_issues(result, min_severity)
    for issue in visible:
        print_issue(screen, issue, len(issue.evidence) if full else _MOST_EVIDENCE)
    stopped = [i for i in result.issues if i.type == GUARD_REFUSAL and i.severity < min_severity]
    if stopped:
        _print_stopped(screen, stopped, len(stopped) if full else _MOST_STOPPED)
    hidden = len(result.issues) - len(visible) - len(stopped)
    notes = [
        (hidden, "lesser issue", "hidden (--min-severity 0)"),
        (len(result.silenced), "issue", "silenced"),
        (len(result.reported_elsewhere), "issue", "in a history that another run shares"),
    ]
    if shown := [f"{count(number, noun)} {why}" for number, noun, why in notes if number]:
        screen.line()
        screen.paragraph("; ".join(shown), "  ", "dim")
    if len(result.agents) > 1:
        involved = {agent for issue in visible for agent in issue.agents}
        _print_agents(screen, result.agents, involved, len(result.agents) if full else _MOST_AGENTS)
    screen.line()


def _print_stopped(screen: Screen, stopped: list[Issue], most: int) -> None:
    """What the live guard prevented is no fault of the run, but is worth knowing."""
    turns = sum(issue.details["verdict"] == "send_back" for issue in stopped)
    calls = sum(issue.details["times"] for issue in stopped) - turns
    acts = [f"refused {count(calls, 'call')}"] if calls else []
    acts += [f"sent back {count(turns, 'turn')}"] if turns else []
    screen.line()
    screen.line((f"  The guard {' and '.join(acts)}", "bold"))
    for issue in sorted(stopped, key=lambda issue: issue.evidence[0].get("line") or 0)[:most]:
        times = issue.details["times"]
        place = wording.place(issue.evidence[0], short=True)
        notes = f"{f' · {times} times' if times > 1 else ''} · id {issue.id}"
        screen.line((f"    {place}", "cyan"), (notes, "dim"))
        screen.paragraph(issue.details["reason"], "      ")
    if (more := len(stopped) - most) > 0:
        screen.line((f"    … and {more:,} more (--min-severity 0)", "dim"))


def print_heading(screen: Screen, issue: Issue) -> None:
    level = wording.level(issue.severity)
    screen.line(
        (f"  {level.upper()} ", f"bold {STYLES[level]}"),
        (issue.type, "bold"),
        (f" · {issue.outcome} · severity {issue.severity} · id {issue.id}", "dim"),
    )
    screen.paragraph(issue.summary, "  ")


def print_issue(screen: Screen, issue: Issue, most_evidence: int) -> None:
    screen.line()
    print_heading(screen, issue)
    for item in issue.evidence[:most_evidence]:
        place = f"    {wording.place(item, short=True)}  "
        if len(place + item["description"]) <= screen.width:
            screen.line((place, "cyan"), item["description"])
        else:
            screen.line((place, "cyan"))
            screen.paragraph(item["description"], "      ")
        if quote := item.get("excerpt"):
            screen.line((f"      │ {shorten(quote, screen.width - 8)}", "dim"))
    if (more := len(issue.evidence) - most_evidence) > 0:
        screen.line((f"    … and {count(more, 'more record')} (--json, --html)", "dim"))
    if wasted := wording.tokens(issue.wasted):
        screen.paragraph(f"Wasted: {compact(wasted)} tokens", "  ")
    screen.paragraph(f"Fix: {issue.recommendation}", "  ", "green")


def print_summary(screen: Screen, totals: Totals) -> None:
    statuses = totals.statuses
    level = "failure" if totals.failed else "warning" if statuses["issues"] else "clean"
    parts = [f"{statuses['issues']:,} with issues", f"{statuses['clean']:,} clean"]
    if totals.errors:
        parts.append(f"{totals.errors:,} not analysed")
    skipped = statuses["skipped"] and f" ({count(statuses['skipped'], 'file')} skipped)"
    headline = f"{MARKS[level]} {count(totals.results, 'run')}: {', '.join(parts)}"
    screen.line((headline, f"bold {STYLES[level]}"), (skipped or "", "dim"))
    if used := wording.token_total(totals.stats, complete=totals.usage_complete):
        figures = [count(totals.tally.calls, "tool call"), used, *_dollars(totals.stats)]
        screen.line((f"  {' · '.join(figures)}", "dim"))
    for name, row in sorted(totals.by_detector.items(), key=lambda item: -item[1]["issues"]):
        screen.line(f"  {name:<32}{count(row['issues'], 'issue')} in {count(row['runs'], 'run')}")
    for reward, row in sorted(totals.by_reward.items()):
        runs = count(row["runs"], "run")
        screen.line(f"  {f'reward {reward:g}':<32}{runs}, {row['with_issues']:,} with issues")


def _times(result: FileResult) -> list[str]:
    start, end = result.first_active, result.last_active
    if not (start and end):
        return []
    return [wording.local_time(start), wording.duration(max((end - start).total_seconds(), 0))]


def _dollars(stats: dict[str, Any]) -> list[str]:
    """Nothing is said of a run that counts no tokens."""
    if "cost" not in stats or not any(stats["usage"].values()):
        return []
    return list(filter(None, [str(Cost(**stats["cost"]))]))


def _print_agents(
    screen: Screen, agents: list[AgentSummary], involved: set[str], most: int
) -> None:
    """The dearest first. One that is part of an issue is never left out."""
    by_cost = sorted(agents, key=lambda agent: (-_usd(agent), -agent.tokens))
    spare = max(most - len(involved), 1)
    shown = [agent for at, agent in enumerate(by_cost) if at < spare or agent.agent_id in involved]
    parents = {agent.agent_id: agent.label for agent in agents if agent.agent_id != MAIN_AGENT}
    labels = [_label(agent, parents.get(agent.parent_id or "")) for agent in shown]
    room = min(screen.width - _ROOM_FOR_AN_AGENTS_FIGURES, max(map(len, labels)))
    screen.line()
    for agent, label in zip(shown, labels, strict=True):
        outcome = agent.outcome.value if agent.parent_id else ""
        screen.line(
            f"  {padded(label, max(room, 8))}",
            (f"  {outcome:<9}", _OUTCOME_STYLES.get(agent.outcome, "dim")),
            (_work(agent), "dim"),
        )
    if hidden := len(agents) - len(shown):
        screen.line((f"  … and {count(hidden, 'more agent')} with no issue", "dim"))


def _label(agent: AgentSummary, parent: str | None) -> str:
    return f"{agent.label} (of {parent})" if parent else agent.label


def _usd(agent: AgentSummary) -> float:
    return float(agent.cost["usd"]) if agent.cost else 0


def _work(agent: AgentSummary) -> str:
    if not (agent.calls or agent.tokens):
        return "" if agent.complete else f"{'tokens unknown':>25}"
    calls = count(agent.calls, "call") if agent.calls or agent.complete else ""
    tokens = wording.bound(compact(agent.tokens), complete=agent.complete)
    dollars = ""
    if agent.cost and _usd(agent):
        dollars = wording.bound(f"${_usd(agent):,.2f}", complete=agent.cost["complete"])
    return f"{calls:>10} {tokens:>7} tokens {dollars:>8}"
