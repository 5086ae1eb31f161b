"""What the LangGraph rules leave alone. Runs of the real library are in `test_langgraph.py`."""

from support.exemptions import assert_exempt, pairs


def node(name, step, **fields):
    return {"node_id": name, "node_type": "llm", "superstep": step, "status": "succeeded", **fields}


def tool(name, step, error=None):
    return node(name, step, node_type="tool", status="failed" if error else "ok", error=error)


def summary(*nodes, edges="", **fields):
    links = [dict(zip(("source", "target"), e.split(">"), strict=True)) for e in edges.split()]
    return {"nodes": list(nodes), "edges": links, **fields}


def states(*values):
    return {"state_snapshots": [{"superstep": n, "state": {"k": v}} for n, v in enumerate(values)]}


def updates(*values):
    return [{"a": {"k": value}} for value in values]


def history(*checkpoints):
    """Each is an id, its parent's id, a step and a source."""

    def config(name):
        return {"configurable": {"thread_id": "1", "checkpoint_ns": "", "checkpoint_id": name}}

    return [
        {
            "values": {"k": 1},
            "next": [],
            "tasks": [],
            "config": config(name),
            "parent_config": config(parent) if parent else None,
            "metadata": {"step": step, "source": source},
        }
        for name, parent, step, source in checkpoints
    ]


def steps(*names):
    """Each text holds the nodes of one step, a letter each."""
    return [node(name, step) for step, together in enumerate(names) for name in together]


def rivals(value, **second):
    return summary(node("a", 0, outputs={"k": value}), node("b", 0, outputs={"k": value}, **second))


def conditioned(**outputs):
    edge = {"source": "a", "target": "b", "condition": "mood == 'good'"}
    return {"nodes": [node("a", 0, outputs=outputs), node("b", 1)], "edges": [edge]}


FAILED = node("b", 0, status="failed")
CALL = {"id": "1", "name": "find", "args": {}}
CALLS_A_TOOL = {"messages": [{"type": "ai", "content": "", "tool_calls": [CALL]}]}
UNEVEN = "a>b a>c c>d b>j d>j"

EXEMPTIONS = {
    "langgraph_state_corruption": {
        "an empty text as the first value": (updates("a", 1), updates("", 1)),
        "a key that is cleared": (updates("a", 1), updates("a", None)),
        "one item for a reducer": (updates(1, "a"), updates(["a"], "a")),
        "the same items on every lap": (
            states([1, 2], [1, 2, 1, 2]),
            states([], [1, 2], [1, 2, 1, 2]),
        ),
        "one item added again": (states([1], [1, 1, 2]), states([1], [1, 1])),
    },
    "langgraph_parallel_sync": {
        "values that suit a reducer": (rivals("a"), rivals(["a"])),
        "a step that is not over": (rivals("a"), rivals("a", status="running")),
        "a branch that succeeds later": (
            summary(node("a", 0), FAILED),
            summary(node("a", 0), FAILED, node("b", 1)),
        ),
        "a join in a cycle": (
            summary(*steps("a", "bc", "dj", "j"), edges=UNEVEN),
            summary(*steps("a", "bc", "dj", "j"), edges=f"{UNEVEN} j>a"),
        ),
        "a join after a repeated node": (
            summary(*steps("a", "bc", "dj", "j"), edges=UNEVEN),
            summary(*steps("a", "bc", "dj", "dj"), edges=UNEVEN),
        ),
        "a repeat with no branch beside it": (
            summary(*steps("bc", "dj", "j")),
            summary(*steps("bc", "j", "j")),
        ),
        "a repeat long after, with no fork before": (
            summary(*steps("bc", "dj", "e", "j")),
            summary(*steps("b", "dj", "e", "j")),
        ),
        "an agent that its tools hand back to": (
            summary(node("d", 0), node("j", 0), node("j", 1)),
            summary(node("d", 0), node("j", 0, outputs=CALLS_A_TOOL), node("j", 1)),
        ),
    },
    "langgraph_edge_misroute": {
        "a node that only an edge names": (
            summary(node("a", 0), edges="a>b"),
            summary(node("a", 0), edges="a>b b>END"),
        ),
        "back to the entry": (
            summary(*steps("a", "b", "c"), edges="a>b"),
            summary(*steps("a", "b", "a"), edges="a>b"),
        ),
        "a condition on a key that is not shown": (conditioned(mood="bad"), conditioned(n=1)),
    },
    "langgraph_checkpoint_corruption": {
        "a history that was limited": (
            history(("b", None, 0, "loop"), ("d", "c", 2, "loop")),
            history(("b", "a", 1, "loop"), ("d", "b", 2, "loop")),
        ),
        "a history that was filtered": (
            history(("a", None, 0, "loop"), ("c", "b", 2, "loop")),
            history(("a", None, -1, "input"), ("c", "b", 2, "input")),
        ),
        "saved only at the end of a run": (
            history(("a", None, -1, "input"), ("b", "a", 5, "loop")),
            history(("a", None, 2, "loop"), ("b", "a", 5, "loop")),
        ),
    },
    "langgraph_recursion": {
        "numbers that a reducer may add": (updates(*["a"] * 6), updates(*[1] * 6)),
        "few laps": (updates(*["a"] * 5), updates(*["a"] * 4)),
        "progress after the laps": (updates(*["a"] * 6), updates(*["a"] * 6, "b")),
        "a completed run that shows no data": (
            summary(*steps(*"aaaaaa")),
            summary(*steps(*"aaaaaa"), status="completed"),
        ),
        "completed close to the limit": (
            {"total_supersteps": 24, "recursion_limit": 25},
            {"total_supersteps": 24, "recursion_limit": 25, "status": "completed"},
        ),
    },
    "langgraph_tool_failure": {
        "a wrong name that is corrected": (
            summary(tool("find", 0, "HTTP 503"), tool("search", 1)),
            summary(tool("find", 0, "find is not a valid tool"), tool("search", 1)),
        ),
        "the recursion limit": (
            summary(node("a", 0), error="ValueError: no"),
            summary(node("a", 0), error="GraphRecursionError: no"),
        ),
    },
}


@pairs(EXEMPTIONS)
def test_an_exemption(rule, reported, exempt):
    assert_exempt(rule, reported, exempt)
