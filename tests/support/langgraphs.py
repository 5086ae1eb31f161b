"""Small real LangGraph graphs, and every way in which a user exports a run of one."""

import itertools
import json
import operator
import warnings
from typing import Annotated, Literal, TypedDict

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.types import Command, Send, interrupt

from pisama_detectors import record_langgraph


class State(TypedDict):
    n: int
    total: Annotated[int, operator.add]
    log: Annotated[list, operator.add]


START_STATE = {"n": 0, "log": ["begin"]}
QUESTION = {"messages": [HumanMessage("Where is order 7?")]}


def build(nodes, edges, routers=()):
    graph = StateGraph(State)
    for name, action in nodes.items():
        graph.add_node(name, action)
    graph.add_edge(START, next(iter(nodes)))
    for edge in edges:
        graph.add_edge(*edge)
    for router in routers:
        graph.add_conditional_edges(*router)
    return graph.compile, START_STATE


def logs(*names):
    return {name: lambda state, name=name: {"log": [name]} for name in names}


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    if number < 0:
        raise ConnectionError("the order service is down")
    return f"Order {number} has no error and is not shipped"


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def model(numbers):
    calls = (
        AIMessage("", tool_calls=[{"name": "find_order", "args": {"number": n}, "id": f"call{i}"}])
        for i, n in enumerate(numbers)
    )
    return Scripted(messages=itertools.chain(calls, itertools.repeat("It is on its way.")))


def agent(numbers):
    graph, replies = StateGraph(MessagesState), model(numbers)
    graph.add_node("agent", lambda state: {"messages": [replies.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([find_order]))
    graph.add_edge(START, "agent").add_edge("tools", "agent")
    return graph.add_conditional_edges("agent", tools_condition).compile, QUESTION


def prebuilt(numbers):
    def compile(**options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return create_react_agent(model(numbers), [find_order], **options)

    return compile, QUESTION


def nested(inner):
    graph = StateGraph(MessagesState).add_node("team", inner[0]()).add_edge(START, "team")
    return graph.compile, QUESTION


def cycle(work, done):
    return build(
        {"work": work}, [], [("work", lambda s: END if done(s) else "work", ["work", END])]
    )


def hand_over(state) -> Command[Literal["b"]]:
    return Command(goto="b", update={"n": 1})


FORK = [("a", "b"), ("a", "c")]
UNEVEN = [*FORK, ("b", "b2")]
GRAPHS = {
    "progress": lambda: cycle(lambda s: {"n": s["n"] + 1}, lambda s: s["n"] == 20),
    "reduced_progress": lambda: cycle(
        lambda s: {"total": 1, "log": ["tick", "tock"]}, lambda s: s["total"] == 20
    ),
    "fan_out": lambda: build(
        logs("a", "each", "end"),
        [("each", "end")],
        [("a", lambda s: [Send("each", {"n": 1}) for _ in range(12)], ["each"])],
    ),
    "merged_writes": lambda: build(logs("a", "b", "c"), FORK),
    "waiting_join": lambda: build(logs("a", "b", "b2", "c", "j"), [*UNEVEN, (["b2", "c"], "j")]),
    "goto": lambda: build({"a": hand_over, **logs("b")}, []),
    "pause": lambda: build({**logs("a", "b"), "c": lambda s: {"n": interrupt("ok?")}}, FORK),
    "new_calls": lambda: agent(range(8)),
    "nested_calls": lambda: nested(agent(range(3))),
    "corrected_call": lambda: agent(["seven", 7]),
    "same_call": lambda: agent(itertools.repeat(7)),
    "gives_up": lambda: prebuilt(itertools.count()),
    "standstill": lambda: cycle(lambda s: {"n": 0}, lambda s: False),
    "rival_writes": lambda: build(
        {**logs("a"), "b": lambda s: {"n": 1}, "c": lambda s: {"n": 2}}, FORK
    ),
    "double_join": lambda: build(
        logs("a", "b", "b2", "c", "j", "z"), [*UNEVEN, ("b2", "j"), ("c", "j"), ("j", "z")]
    ),
    "retyped": lambda: build(
        {"a": lambda s: {"n": 1}, "b": lambda s: {"n": "one"}, **logs("c")},
        [("a", "b"), ("b", "c")],
    ),
    "doubled": lambda: build({**logs("a", "c"), "b": lambda s: s}, [("a", "b"), ("b", "c")]),
    "unmapped_route": lambda: build(logs("a", "b"), [], [("a", lambda s: "x", {"go": "b"})]),
    "unknown_route": lambda: build(logs("a", "b"), [], [("a", lambda s: "bee")]),
    "goto_and_edge": lambda: build({"a": hand_over, **logs("b", "c")}, [("a", "c")]),
    "bad_arguments": lambda: agent(["seven"]),
    "tool_raises": lambda: agent([-1]),
    "node_raises": lambda: build({"a": lambda s: s["missing"]}, []),
}


def dumped(value):
    return json.loads(json.dumps(value, default=str))


def export(name, form):
    """A run in one form. The exception is left out, as a stream does not hold it."""
    compile, given = GRAPHS[name]()
    graph = compile(checkpointer=None if form.startswith("unsaved") else InMemorySaver())
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": 24}
    if form == "recording":
        return record_langgraph(graph, given, config)
    collector, chunks = RunCollectorCallbackHandler(), []
    options = {
        "updates": {"stream_mode": "updates"},
        "tasks": {"stream_mode": "tasks"},
        "checkpoints": {"stream_mode": "checkpoints"},
        "modes": {"stream_mode": ["updates", "values", "tasks"], "subgraphs": True},
        "v2": {"stream_mode": "debug", "version": "v2", "subgraphs": True},
    }.get(form, {"stream_mode": "debug"})
    try:
        for chunk in graph.stream(given, config | {"callbacks": [collector]}, **options):
            chunks.append(chunk)
    except Exception:
        pass
    if form == "tree":
        return collector.traced_runs
    return list(graph.get_state_history(config)) if form == "history" else chunks
