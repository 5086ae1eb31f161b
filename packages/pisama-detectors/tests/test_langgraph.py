"""The LangGraph family, on runs of the real library."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, message_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import InvalidUpdateError
from langgraph.func import entrypoint, task
from langgraph.types import Command

import pisama
import pisama_detectors as detectors
from support.langgraphs import GRAPHS, QUESTION, agent, build, dumped, export, logs

NAMES = "recursion state_corruption edge_misroute checkpoint_corruption parallel_sync tool_failure"
CHECKS = {name: getattr(detectors, f"detect_langgraph_{name}") for name in NAMES.split()}
WITH_TASKS = ["recording", "debug", "unsaved", "v2", "modes", "tasks", "history", "tree"]
EVERY_FORM = [*WITH_TASKS, "checkpoints", "updates"]
HEALTHY = ["progress", "reduced_progress", "fan_out", "merged_writes", "waiting_join", "goto"]
HEALTHY += ["pause", "new_calls", "nested_calls", "corrected_call"]
THREAD = {"configurable": {"thread_id": "1"}}


def found(trace):
    results = {name: check(trace) for name, check in CHECKS.items()}
    assert [r.explanation for r in results.values() if r.assessment == "error"] == []
    return {name: result.explanation for name, result in results.items() if result.detected}


def saved(name, form):
    """As objects for half of the forms, and as a JSON dump for the others."""
    run = export(name, form)
    return dumped(run) if form in ("unsaved", "modes", "history", "updates") else run


@pytest.mark.parametrize("form", ["recording", "unsaved", "history", "tree", "updates"])
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_run_is_quiet(name, form):
    assert found(saved(name, form)) == {}


FAILURES = [
    ("same_call", "recursion", "gave the same result 12 times", ["recording", "updates"]),
    ("gives_up", "recursion", "gave up for lack of steps", ["history", "updates"]),
    ("standstill", "recursion", "times with no change", EVERY_FORM),
    ("rival_writes", "parallel_sync", '("b" and "c") wrote "n"', WITH_TASKS),
    ("double_join", "parallel_sync", 'Join "j" ran 2 times', WITH_TASKS),
    ("retyped", "state_corruption", '"n" changed from a number to text', EVERY_FORM),
    ("doubled", "state_corruption", "grew from 2 to 4", WITH_TASKS),
    ("unmapped_route", "edge_misroute", 'The router after "a" failed', WITH_TASKS),
    ("unknown_route", "edge_misroute", '"bee", which is no node', ["recording"]),
    ("goto_and_edge", "edge_misroute", 'its plain edge also ran "c"', ["recording"]),
    ("bad_arguments", "tool_failure", 'Tool "find_order" failed', EVERY_FORM),
    ("tool_raises", "tool_failure", "the order service is down", WITH_TASKS),
    ("node_raises", "tool_failure", 'Node "a" failed', WITH_TASKS),
]


@pytest.mark.parametrize(
    ("name", "check", "words", "form"), [(*case[:3], form) for case in FAILURES for form in case[3]]
)
def test_a_failure_is_caught_by_its_own_detector_alone(name, check, words, form):
    findings = found(saved(name, form))
    assert list(findings) == [check]
    assert words in findings[check].replace('"c" and "b"', '"b" and "c"')


def test_updates_with_the_exception_or_the_graph_show_what_they_hide_alone():
    compile, state = GRAPHS["rival_writes"]()
    with pytest.raises(InvalidUpdateError) as raised:
        compile().invoke(state)
    updates = export("rival_writes", "updates")
    assert CHECKS["parallel_sync"](updates).assessment == "abstained"
    for trace in ([*updates, raised.value], {"events": updates, "error": raised.value}):
        assert list(found(trace)) == ["parallel_sync"]
    graph = GRAPHS["double_join"]()[0]().get_graph()
    assert list(found({"events": export("double_join", "updates"), "graph": graph})) == [
        "parallel_sync"
    ]


def test_a_run_tree_without_its_children_shows_its_conversation():
    (root,) = export("bad_arguments", "tree")
    root.child_runs.clear()
    assert list(found(root)) == ["tool_failure"]


def test_a_tool_that_keeps_failing_is_one_issue():
    compile, state = agent(["a", "b", "c", "d"])
    issues = pisama.analyze(detectors.record_langgraph(compile(), state)).issues
    assert [issue.type for issue in issues] == ["tool_failure_cascade"]


def test_a_drawn_graph_is_flagged_only_for_a_cycle_with_no_exit():
    for make in GRAPHS.values():
        assert found(make()[0]().get_graph().to_json()) == {}
    endless = build(logs("a", "b"), [("a", "b"), ("b", "a")])[0]().get_graph().to_json()
    assert "a -> b -> a" in found(endless)["recursion"]


def test_a_failed_branch_is_named_with_its_sibling():
    nodes = {**logs("a", "b"), "c": lambda state: 1 / 0}
    compile, state = build(nodes, [("a", "b"), ("a", "c")])
    run = detectors.record_langgraph(compile(), state, {"max_concurrency": 1})
    assert run["output"] is not None
    assert 'Branch "c" failed while "b"' in found(run)["parallel_sync"]
    assert [issue.type for issue in pisama.analyze(run).issues] == ["langgraph_tool_failure"]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_turns_edits_and_forks_of_a_thread_are_quiet(durability):
    graph = agent([7])[0](checkpointer=InMemorySaver())
    for _ in range(6):
        graph.invoke({"messages": [HumanMessage("And now?")]}, THREAD, durability=durability)
    graph.update_state(THREAD, {"messages": [AIMessage("Edited.")]})
    graph.invoke(None, list(graph.get_state_history(THREAD))[2].config)
    history = list(graph.get_state_history(THREAD))
    assert found(history) == found(history[:3]) == found(history[::-1]) == {}


def test_runs_that_share_a_stream_or_save_only_their_end_do_not_collide():
    compile, state = GRAPHS["merged_writes"]()
    graph = compile(checkpointer=InMemorySaver())
    assert found(list(graph.stream(state, THREAD, stream_mode="debug", durability="exit"))) == {}
    graph = build({"a": lambda state: {"n": 1}}, [])[0]()
    assert found([c for _ in range(2) for c in graph.stream(state, stream_mode="debug")]) == {}


def test_the_tasks_of_an_entrypoint_do_not_collide():
    @task
    def double(number):
        return 2 * number

    @entrypoint(checkpointer=InMemorySaver())
    def both(numbers):
        return [future.result() for future in [double(number) for number in numbers]]

    assert found(list(both.stream([1, 2], THREAD, stream_mode="debug"))) == {}


def test_a_resumed_interrupt_is_quiet():
    compile, state = GRAPHS["pause"]()
    graph = compile(checkpointer=InMemorySaver())
    chunks = [*graph.stream(state, THREAD, stream_mode="debug")]
    chunks += graph.stream(Command(resume=3), THREAD, stream_mode="debug")
    assert found(chunks) == {}


def test_a_checkpoint_deleted_from_the_database_is_missed():
    compile, state = GRAPHS["progress"]()
    with SqliteSaver.from_conn_string(":memory:") as saver:
        graph = compile(checkpointer=saver)
        graph.invoke(state, THREAD)
        lost = list(graph.get_state_history(THREAD))[5].config["configurable"]["checkpoint_id"]
        saver.conn.execute("DELETE FROM checkpoints WHERE checkpoint_id = ?", [lost])
        findings = found(list(graph.get_state_history(THREAD)))
    assert f"the parent {lost}, which is missing" in findings["checkpoint_corruption"]


def test_a_call_that_the_conversation_passes_over_is_corrupt_state():
    graph = agent([7])[0](checkpointer=InMemorySaver(), interrupt_before=["tools"])
    graph.invoke(QUESTION, THREAD)
    assert found(list(graph.get_state_history(THREAD))) == {}
    graph.invoke({"messages": [HumanMessage("Never mind.")]}, THREAD)
    assert "find_order" in found(list(graph.get_state_history(THREAD)))["state_corruption"]


def test_a_recording_holds_the_output_and_each_call_once():
    run = export("nested_calls", "recording")
    assert json.loads(json.dumps(run)) == run
    assert (run["error"], run["output"]["messages"][-1]["content"]) == (None, "It is on its way.")
    assert [call.input_data["number"] for call in pisama.load_trace(run).calls] == [0, 1, 2]
    with pytest.raises(TypeError, match="graph"):
        detectors.record_langgraph({}, {})


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.text(), st.sampled_from([str, repr, dumpd, message_to_dict, AIMessage.model_dump]))
def test_messages_read_the_same_however_they_were_dumped(text, dump):
    asked = AIMessage("", tool_calls=[{"name": "find", "args": {"text": text}, "id": "1"}])
    answer = ToolMessage(f"No {text}", tool_call_id="1", status="error")
    updates = [{"agent": {"messages": [asked]}}, {"tools": {"messages": [answer]}}]
    (call,) = pisama.load_trace(json.dumps(updates, default=dump)).calls
    assert (call.input_data, call.output_text, call.failed) == ({"text": text}, f"No {text}", True)


@pytest.mark.parametrize(
    ("file", "kind", "line"),
    [
        ("debug.jsonl", "parallel_sync", 5),
        ("updates.jsonl", "tool_failure", 2),
        ("history.json", "state_corruption", None),
        ("recording.json", "edge_misroute", None),
        ("run_tree.json", "parallel_sync", None),
        ("graph.json", "recursion", None),
        ("summary.json", "recursion", None),
    ],
)
def test_saved_files_are_recognised_and_cited(file, kind, line):
    path = Path(__file__).parent / "fixtures/langgraph" / file
    (issue,) = pisama.analyze(path).issues
    assert issue.type == f"langgraph_{kind}"
    assert (issue.evidence[0]["file"], issue.evidence[0]["line"]) == (str(path), line)


@pytest.mark.parametrize("given", [{}, [], 7, None, {"nodes": "x"}, [1, 2], {"a": 1, "b": 2}])
def test_other_input_is_never_clean(given):
    assert {check(given).assessment for check in CHECKS.values()} == {"error"}


def node(name, step, **fields):
    return {"node_id": name, "node_type": "llm", "superstep": step, "status": "succeeded", **fields}


def states(*values):
    return {"state_snapshots": [{"superstep": i, "state": v} for i, v in enumerate(values)]}


def checkpoints(*steps):
    each = [{"checkpoint_id": f"c{s}", "superstep": s, "state": {"a": 1}} for s in steps]
    return {"checkpoints": each}


def routed(taken, condition):
    edges = [{"source": "a", "target": t, "condition": condition.format(t)} for t in "bc"]
    others = [node(n, 1, status="succeeded" if n == taken else "skipped") for n in "bc"]
    return {"nodes": [node("a", 0, outputs={"route": "b"}), *others], "edges": edges}


def siblings(**second):
    return {"nodes": [node("a", 1, outputs={"k": 1}), node("b", 1, **second)]}


BROKEN_TOOL = node("t", 0, node_type="tool", status="failed", error="HTTP 503")
SUMMARIES = [
    (
        "recursion",
        {"status": "recursion_limit", "total_supersteps": 25, "recursion_limit": 25},
        {"status": "completed", "total_supersteps": 5, "recursion_limit": 25},
    ),
    (
        "recursion",
        {"nodes": [node("a", i, outputs={"n": 1}, inputs={"n": 1}) for i in range(20)]},
        {"nodes": [node("a", i, outputs={"n": i}) for i in range(20)]},
    ),
    (
        "recursion",
        {"nodes": [node("a", i, outputs={"n": 1}) for i in range(20)]},
        {"nodes": [node("a", i, outputs={"n": 1}) for i in range(2)]},
    ),
    (
        "state_corruption",
        states({"messages": [1]}, {"messages": []}),
        states({"tasks": [1], "status": "done"}, {"tasks": [], "status": "running"}),
    ),
    ("state_corruption", states({"a": 1}, {"a": "x"}), states({"a": 1}, {"a": 1.5})),
    ("state_corruption", states({"a": 1, "b": 2}, {"a": 1}), states({"a": None}, {"a": 1})),
    ("state_corruption", states({"user_id": 1}, {"user_id": 2}), states({"n": 1}, {"n": 2})),
    ("state_corruption", states({"step": 5}, {"step": 2}), states({"left": 5}, {"left": 2})),
    (
        "state_corruption",
        states({"messages": [1, 2, 3]}, {"messages": [1]}),
        states({"messages": [1, 2, 3]}, {"messages": [3]}),
    ),
    (
        "edge_misroute",
        {"nodes": [node("a", 0)], "edges": [{"source": "a", "target": "gone"}]},
        {"nodes": [node("a", 0)], "edges": [{"source": "a", "target": "__end__"}]},
    ),
    ("edge_misroute", routed("c", "{}"), routed("b", "{}")),
    ("edge_misroute", routed("c", "state['route'] == '{0}'"), routed("b", "route == '{0}'")),
    ("checkpoint_corruption", checkpoints(0, 1, 5), checkpoints(2, 1, 0)),
    (
        "checkpoint_corruption",
        checkpoints(0) | {"state_schema": {"keys": ["a", "b"]}},
        checkpoints(0) | {"state_schema": {"keys": ["a"]}},
    ),
    ("checkpoint_corruption", checkpoints(0) | states({"a": 2}), checkpoints(0) | states({"a": 1})),
    ("parallel_sync", siblings(outputs={"k": 2}), siblings(outputs={"other": 2})),
    ("parallel_sync", siblings(status="failed"), siblings(status="skipped")),
    (
        "tool_failure",
        {"status": "failed", "nodes": [BROKEN_TOOL]},
        {"status": "completed", "nodes": [BROKEN_TOOL, node("t", 1, node_type="tool")]},
    ),
]


@pytest.mark.parametrize(("check", "failing", "healthy"), SUMMARIES)
def test_the_dicts_that_callers_write(check, failing, healthy):
    assert CHECKS[check](failing).detected
    assert found(healthy) == {}
    assert CHECKS[check](healthy).assessment == "contract_satisfied"
