"""The HTML report: one page that asks nothing of the network."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple, TextIO

import jinja2
from markupsafe import Markup

from pisama._engine.job import AgentSummary, FileResult
from pisama._engine.registry import rules
from pisama._model import MAIN_AGENT, Action, AgentOutcome, Issue, Level, Trace, usage_by_model
from pisama._model.span import new_id
from pisama._reports import timeline, wording
from pisama._reports.costs import Cost, cost_of_spans, cost_of_waste, shares_cached_for_an_hour
from pisama._reports.totals import Totals
from pisama._text.evidence import excerpt


class _View(NamedTuple):
    """All that the page needs of a trace. Which issues a run reports is settled later."""

    tree: list[tuple[AgentSummary, tuple[bool, ...]]]
    timeline: timeline.Timeline | None
    tables: str
    cached_for_an_hour: dict[str, float]


@dataclass
class _Recurring:
    severity: int = 0
    wasted_tokens: int = 0
    waste: Cost = field(default_factory=Cost)
    example: str = ""


def render_run(trace: Trace, result: FileResult) -> _View:
    """One run's part of the page. This runs in the worker that holds the trace."""
    spans = trace.by_agent()
    agents = result.agents or [
        AgentSummary(name, None, excerpt(name, 80), AgentOutcome.UNKNOWN, 0, 0)
        for name in spans or [MAIN_AGENT]
    ]
    tree = list(wording.agent_tree(agents))
    tables = _template("tables.html").render(
        tree=tree,
        spans=spans,
        details={agent.agent_id: agent for agent in trace.agents},
        shared_files=_shared_files(trace),
        labels={agent.agent_id: agent.label for agent in agents},
    )
    drawn = timeline.draw(trace, [agent for agent, _ in tree], result.issues)
    return _View(tree, drawn, tables, shares_cached_for_an_hour(trace.spans))


class HtmlReport:
    def __init__(self, stream: TextIO, spool: TextIO, totals: Totals) -> None:
        """Runs wait in `spool`, because the overview comes before them."""
        self._stream = stream
        self._spool = spool
        self._totals = totals
        self._spooled: list[tuple[int, int, int]] = []
        self._recurring: dict[str, _Recurring] = defaultdict(_Recurring)
        self._first: FileResult | None = None

    def add(self, result: FileResult) -> None:
        self._first = self._first or result
        anchor = f"run-{len(self._spooled)}"
        for issue in result.issues:
            if issue.severity >= Level.WARNING:
                row = self._recurring[issue.type]
                row.wasted_tokens += wording.tokens(issue.wasted)
                row.waste += _waste(result, issue)
                if issue.severity > row.severity:
                    row.severity, row.example = issue.severity, anchor
        entry = self._render(result, anchor=anchor, alone=False)
        rank = 101 if result.error else max((i.severity for i in result.issues), default=0)
        self._spooled.append((-rank, self._spool.tell(), len(entry)))
        self._spool.write(entry)

    def finish(self) -> None:
        alone = self._first if len(self._spooled) == 1 else None
        page = _template("page.html").generate(
            alone=alone,
            entries=[Markup(self._render(alone, anchor="", alone=True))]
            if alone
            else self._entries(),
            totals=self._totals,
            tokens=wording.token_total(self._totals.stats, complete=self._totals.usage_complete),
            cost=_cost(self._totals.stats),
            recurring=sorted(
                self._recurring.items(), key=lambda row: -self._totals.by_detector[row[0]]["runs"]
            ),
            detectors={name: rules()[name].load() for name in self._recurring if name in rules()},
            nonce=new_id(),
        )
        self._stream.writelines(page)

    def _render(self, result: FileResult, *, anchor: str, alone: bool) -> str:
        is_shown = result._view and (alone or result.issues)
        return _template("entry.html").render(
            result=result,
            body=Markup(_body(result, result._view) if is_shown else ""),
            cost=_cost(result.stats),
            anchor=anchor,
            alone=alone,
        )

    def _entries(self) -> Iterator[Markup]:
        for _, offset, length in sorted(self._spooled):
            self._spool.seek(offset)
            yield Markup(self._spool.read(length))


def _body(result: FileResult, view: _View) -> str:
    return _template("run.html").render(
        key=new_id()[:8],
        result=result,
        tree=view.tree,
        timeline=view.timeline,
        lane_height=timeline.LANE_HEIGHT,
        tables=Markup(view.tables),
        waste=partial(_waste, result),
    )


def _waste(result: FileResult, issue: Issue) -> Cost:
    return cost_of_waste(issue.wasted, result._view.cached_for_an_hour, result.last_active)


def _cost(stats: dict[str, Any]) -> str:
    """Nothing is said of a run that counts no tokens."""
    return str(Cost(**stats["cost"])) if any(stats["usage"].values()) else ""


def _shared_files(trace: Trace) -> list[tuple[str, Counter[str], Counter[str]]]:
    """Each file that several agents touched, with its writers and readers."""
    writers: dict[str, Counter[str]] = defaultdict(Counter)
    readers: dict[str, Counter[str]] = defaultdict(Counter)
    for span in trace.spans:
        if span.path and span.action in (Action.READ, Action.WRITE):
            (writers if span.action is Action.WRITE else readers)[span.path][span.agent_id] += 1
    root = next((f"{span.cwd}/" for span in trace.spans if span.cwd), "")
    shared = [
        (path.removeprefix(root), writers[path], readers[path])
        for path in sorted(writers.keys() | readers.keys())
        if len(writers[path].keys() | readers[path].keys()) > 1
    ]
    return sorted(shared, key=lambda row: (-len(row[1]), -len(row[2])))


def _prose(text: str | None) -> Markup:
    """Escaped text, with what stands in backticks set as code."""
    parts = re.split(r"`([^`]+)`", wording.printable(text or ""))
    return Markup().join(
        Markup("<code>%s</code>") % part if index % 2 else part for index, part in enumerate(parts)
    )


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    environment.filters["prose"] = _prose
    helpers = {
        "words": wording,
        "cost_of_spans": cost_of_spans,
        "excerpt": excerpt,
        "usage_of": usage_by_model,
    }
    return environment.get_template(name, globals=helpers)
