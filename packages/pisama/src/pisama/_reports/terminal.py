"""The terminal report: the verdict, the agents, then each issue with its proof."""

import textwrap

from rich.console import Console
from rich.text import Text

from pisama._engine.job import AgentSummary, FileResult
from pisama._model import AgentOutcome, Issue
from pisama._reports import wording
from pisama._reports.totals import Totals
from pisama._reports.wording import compact, count, printable

_STYLES = {"failure": "red", "warning": "yellow", "advice": "blue", "clean": "green"}
_MARKS = {"failure": "✗", "warning": "!", "advice": "·", "clean": "✓"}
_OUTCOME_STYLES = {AgentOutcome.FAILED: "red", AgentOutcome.KILLED: "yellow"}
_MOST_AGENTS = 12
_MOST_EVIDENCE = 6


class TerminalReport:
    def __init__(self, console: Console, totals: Totals, min_severity: int, quiet: bool) -> None:
        self._console = console
        self._totals = totals
        self._min_severity = min_severity
        self._quiet = quiet
        self._width = min(console.width, 100)
        self._only_result: FileResult | None = None

    def add(self, result: FileResult) -> None:
        noteworthy = result.error or self._visible(result)
        if noteworthy and not self._quiet:
            self._result(result)
        # A healthy run is shown only when it turns out to be the only one.
        self._only_result = result if self._totals.results == 1 and not noteworthy else None

    def finish(self) -> None:
        if self._only_result and not self._quiet:
            self._result(self._only_result)
        if self._totals.results > 1 or (self._totals.results and self._quiet):
            self._summary()

    def _visible(self, result: FileResult) -> list[Issue]:
        return [issue for issue in result.issues if issue.severity >= self._min_severity]

    def _result(self, result: FileResult) -> None:
        level, headline = wording.verdict(result)
        verdict = f"{_MARKS[level]} {headline}"
        title = _shorten(result.title or "", self._width - len(verdict) - 3)
        self._line((verdict, f"bold {_STYLES[level]}"), (title and f" · {title}", "bold"))
        if result.format:
            self._line((f"  {result.file}", "dim"))
            self._paragraph(" · ".join(wording.facts(result)), "  ", "dim")
        if result.error:
            self._line(f"  {result.error['message']}")
        if len(result.agents) > 1:
            self._agents(result)
        visible = self._visible(result)
        for issue in visible:
            self._issue(issue)
        notes = [
            (len(result.issues) - len(visible), "lesser issue", "hidden (--min-severity 0)"),
            (len(result.silenced), "issue", "silenced"),
            (len(result.reported_elsewhere), "issue", "in a history that another run shares"),
        ]
        if shown := [f"{count(number, noun)} {why}" for number, noun, why in notes if number]:
            self._line()
            self._paragraph("; ".join(shown), "  ", "dim")
        self._line()

    def _agents(self, result: FileResult) -> None:
        involved = {agent for issue in self._visible(result) for agent in issue.agents}
        rows = list(wording.agent_tree(result.agents))
        involved |= {agent.parent_id or "" for agent, _ in rows if agent.agent_id in involved}
        spare = max(_MOST_AGENTS - len(involved), 1)
        rows = [row for i, row in enumerate(rows) if i < spare or row[0].agent_id in involved]
        self._line()
        room = min(self._width - 39, max(len(a.label) + 3 * len(b) for a, b in rows))
        for agent, branches in rows:
            trunk = "".join("│  " if more else "   " for more in branches[:-1])
            trunk += "".join("├─ " if more else "└─ " for more in branches[-1:])
            label = Text(printable(agent.label))
            label.truncate(max(room - len(trunk), 8), overflow="ellipsis", pad=True)
            outcome = agent.outcome.value if branches else ""
            self._line(
                (f"  {trunk}", "dim"),
                label.plain,
                (f"  {outcome:<9}", _OUTCOME_STYLES.get(agent.outcome, "dim")),
                (_work(agent), "dim"),
            )
        if hidden := len(result.agents) - len(rows):
            self._line((f"  … and {count(hidden, 'more agent')} with no issue", "dim"))

    def _issue(self, issue: Issue) -> None:
        level = wording.level(issue.severity)
        self._line()
        self._line(
            (f"  {level.upper()} ", f"bold {_STYLES[level]}"),
            (issue.type, "bold"),
            (f" · {issue.outcome} · severity {issue.severity} · id {issue.id}", "dim"),
        )
        self._paragraph(issue.summary, "  ")
        for item in issue.evidence[:_MOST_EVIDENCE]:
            place = f"    {wording.place(item, short=True)}  "
            if len(place + item["description"]) <= self._width:
                self._line((place, "cyan"), item["description"])
            else:
                self._line((place, "cyan"))
                self._paragraph(item["description"], "      ")
            if quote := item.get("excerpt"):
                self._line((f"      │ {_shorten(quote, self._width - 8)}", "dim"))
        if (more := len(issue.evidence) - _MOST_EVIDENCE) > 0:
            self._line((f"    … and {count(more, 'more record')} (--json, --html)", "dim"))
        if wasted := wording.tokens(issue.wasted):
            self._paragraph(f"Wasted: {compact(wasted)} tokens", "  ")
        self._paragraph(f"Fix: {issue.recommendation}", "  ", "green")

    def _summary(self) -> None:
        totals, statuses = self._totals, self._totals.statuses
        level = "failure" if totals.failed else "warning" if statuses["issues"] else "clean"
        parts = [f"{statuses['issues']:,} with issues", f"{statuses['clean']:,} clean"]
        if totals.errors:
            parts.append(f"{totals.errors:,} not analysed")
        skipped = statuses["skipped"] and f" ({count(statuses['skipped'], 'file')} skipped)"
        headline = f"{_MARKS[level]} {count(totals.results, 'run')}: {', '.join(parts)}"
        self._line((headline, f"bold {_STYLES[level]}"), (skipped or "", "dim"))
        if used := wording.token_total(totals.stats, complete=totals.usage_complete):
            self._line((f"  {count(totals.tally.calls, 'tool call')} · {used}", "dim"))
        for name, row in sorted(totals.by_detector.items(), key=lambda item: -item[1]["issues"]):
            self._line(
                f"  {name:<32}{count(row['issues'], 'issue')} in {count(row['runs'], 'run')}"
            )
        for reward, row in sorted(totals.by_reward.items()):
            runs = count(row["runs"], "run")
            self._line(f"  {f'reward {reward:g}':<32}{runs}, {row['with_issues']:,} with issues")

    def _paragraph(self, text: str, indent: str, style: str = "") -> None:
        for line in textwrap.wrap(
            printable(text), self._width - len(indent), break_on_hyphens=False
        ):
            self._line((indent + line, style))

    def _line(self, *parts: str | tuple[str, str]) -> None:
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        line = Text.assemble(*((printable(text), style) for text, style in styled))
        line.rstrip()
        self._console.print(line, soft_wrap=True)


def _work(agent: AgentSummary) -> str:
    if not (agent.calls or agent.tokens):
        return "" if agent.complete else f"{'tokens unknown':>25}"
    calls = count(agent.calls, "call") if agent.calls or agent.complete else ""
    return f"{calls:>10} {wording.bound(compact(agent.tokens), complete=agent.complete):>7} tokens"


def _shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"
