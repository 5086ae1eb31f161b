"""What the reader leaves for the LangGraph detectors."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from pisama.plugin import Abstain, Span, Trace
from pisama.plugin.readers import Record
from pisama_detectors._langgraph._plain import ROUTER_NOTE

ENDS = ("__start__", "__end__", "START", "END")
SENT = "__pregel_push"
LIMIT_ERROR = r"GraphRecursionError|Recursion limit of \d+ reached"
CONFLICT_ERROR = r"At key '([^'\n]{1,200})': Can receive only one value per step"


@dataclass
class Task:
    """One run of one node."""

    name: str
    span: Span
    step: int | None
    """None in a stream of updates, which does not show what ran together."""
    input: Record | None = None
    update: Record = field(default_factory=dict)
    triggers: str = ""

    @property
    def sent(self) -> bool:
        return SENT in self.triggers

    @property
    def router_failed(self) -> bool:
        """A node that fails writes nothing, so a KeyError beside an update is its router's."""
        error = self.span.error_message or ""
        lookup = re.match(r"KeyError|'[^'\n]*'$", error)
        return ROUTER_NOTE in error or bool(lookup and self.update)


@dataclass
class State:
    values: Record
    span: Span
    step: int | None
    partial: bool = False
    """A node's update, standing in for a state that the export lacks."""


@dataclass
class Checkpoint:
    id: str
    parent: str | None
    thread: str
    source: str
    state: State


@dataclass
class Turn:
    """One graph or subgraph, from an input, an edit or a fork up to the next."""

    tasks: list[Task] = field(default_factory=list)
    states: list[State] = field(default_factory=list)
    merges_shown: bool = False
    """The export has a state after every step that succeeded."""
    merged: int = 0
    """How many of the tasks the last state reflects."""

    def steps(self) -> list[list[Task]]:
        groups = defaultdict(list)
        for task in self.tasks:
            if task.step is not None:
                groups[task.step].append(task)
        return [groups[step] for step in sorted(groups)]


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    conditional: bool
    condition: str = ""


@dataclass
class Facts:
    turns: list[Turn] = field(default_factory=list)
    main: list[Turn] = field(default_factory=list)
    """The turns of the outermost graph, which `nodes` and `edges` describe."""
    checkpoints: list[Checkpoint] = field(default_factory=list)
    nodes: dict[str, Span] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    routers: list[str] | None = None
    """The nodes that have a router function, if the export says."""
    error: Span | None = None
    """The exception that reached the caller."""
    completed: bool = False
    """The run is known to have ended without an exception."""
    logged: list[Span] = field(default_factory=list)
    summarised: bool = False
    """The caller wrote the run out as `nodes`, `state_snapshots` and `checkpoints`."""
    steps_used: tuple[int, int] | None = None
    """The steps taken, and their limit."""
    state_keys: list[str] = field(default_factory=list)

    @property
    def tasks(self) -> list[Task]:
        return [task for turn in self.turns for task in turn.tasks]

    def raised(self, pattern: str) -> tuple[Span, re.Match[str]] | None:
        """The first error that matches: the caller's, or that of a node which holds a subgraph."""
        for span in filter(None, [self.error, *(task.span for task in self.tasks)]):
            if match := re.search(pattern, span.error_message or ""):
                return span, match
        return None


def facts_of(trace: Trace) -> Facts:
    if not isinstance(trace.facts, Facts):
        raise Abstain("the trace was not read from a LangGraph export")
    return trace.facts
