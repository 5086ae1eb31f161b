"""The n8n family, on executions that the real program ran and on workflows drawn here."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pisama
import pisama_detectors
from support.n8n import chain, execution, node, workflow

FIXTURES = Path(__file__).parent / "fixtures/n8n"
NAMES = ["cycle", "error", "timeout", "complexity", "schema", "resource"]


def recorded(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


def detect(name, trace):
    return getattr(pisama_detectors, f"detect_n8n_{name}")(trace)


def found(trace):
    results = {name: detect(name, trace) for name in NAMES}
    assert "error" not in {result.assessment for result in results.values()}
    return {name: result.explanation for name, result in results.items() if result.detected}


@pytest.mark.parametrize(
    ("name", "detector", "words"),
    [
        ("error-stops", "error", '"Charge" failed and stopped'),
        ("error-continues", "error", "left by its success output"),
        ("database-row", "error", "left by its success output"),
        ("error-dropped", "error", "wired to nothing"),
        ("loop-ends-early", "cycle", '"Loop" never processed 2 of its items'),
        ("loop-done-to-itself", "cycle", 'done output of "Loop"'),
        ("runner-timeout", "timeout", '"Slow" failed and stopped the execution: Task execution'),
        ("workflow-timeout", "timeout", "cancelled because it timed out"),
        ("crash", "resource", '"Pause" failed'),
        ("growing", "resource", "from 8 items"),
        ("missing-field", "schema", "reading 'sum'"),
        ("missing-node", "schema", "Referenced node"),
    ],
)
def test_a_recorded_failure_is_caught_and_reported_once(name, detector, words):
    assert words in found(recorded(name))[detector]
    types = [issue.type for issue in pisama.analyze(FIXTURES / f"{name}.json").issues]
    assert types == [f"n8n_{detector}"] + ["n8n_timeout"] * (name == "loop-done-to-itself")


def test_a_loop_that_ends_early_names_the_node_and_its_setting():
    (issue,) = pisama.analyze(FIXTURES / "loop-ends-early.json").issues
    assert 'Settings of "Save", turn on Always Output Data' in issue.recommendation
    excerpts = [item["excerpt"] for item in issue.evidence]
    assert excerpts == ["its output is empty: 0 items", '"Loop" still holds 2 items']


@pytest.mark.parametrize("name", ["loop-healthy", "error-handled", "wait-healthy"])
def test_a_recorded_healthy_execution_and_its_workflow_are_quiet(name):
    assert not pisama.analyze(recorded(name)).issues
    assert not found(recorded(name)["workflowData"])


LOOP, INNER, IF = node("loop", "splitInBatches"), node("inner", "splitInBatches"), node("if", "if")
WAIT = node("wait", "wait", 1.1, {"amount": 30})
POLLING = workflow("a>if if:1>wait wait>a if>b", IF, WAIT)
TESTS_ERROR = node("if", "if", 2, {"conditions": "={{ $json.error }}"})
CONTINUES = node("a", continueOnFail=True)


def refers(text, key="value"):
    return workflow("a>b", node("b", parameters={key: text}))


@pytest.mark.parametrize(
    ("trace", "detector"),
    [
        (workflow("a>b b>a"), "cycle"),
        (workflow("loop:1>a a>loop loop>loop", LOOP), "cycle"),
        (workflow("if>a if:1>b a>if b>if", IF), "cycle"),
        (execution(POLLING, *[("a", [{}]), ("if", [{}])] * 12, status="canceled"), "cycle"),
        (execution(workflow("a>b", CONTINUES), ("a", [{"error": {"message": "500"}}])), "error"),
        (refers("={{ $('Gone').item.json.id }}"), "schema"),
        (refers('return $node["Gone"].json', "jsCode"), "schema"),
        (workflow("a>b") | {"nodes": [node("a")]}, "schema"),
        (workflow("a>wait", WAIT, executionTimeout=10), "timeout"),
        (workflow(chain(30)), "complexity"),
        (execution(workflow("a>b"), ("a", [{"file": "x" * 10**7}])), "resource"),
        ({"id": "7", "workflowId": "w", "finished": False, "status": "error"}, "error"),
        (POLLING, None),
        (execution(POLLING, *[("a", [{}]), ("if", [{}]), ("wait", [{}])] * 12), None),
        (workflow("loop>a a>loop", node("loop", "splitInBatches", 2)), None),
        (workflow("loop:1>inner inner:1>a a>inner inner>loop", LOOP, INNER), None),
        (execution(workflow("a>b"), ("a", [{"error": "By design"}])), None),
        (execution(workflow("a>if", CONTINUES, TESTS_ERROR), ("a", [{"error": "500"}])), None),
        (execution(workflow("a>b"), ("a", [{}]), ("b", [{"n": n} for n in range(500)])), None),
        (execution(workflow("a>b"), ("a", [{}]), status="canceled"), None),
        (refers("={{ $('a').item.json.id }} $('Gone').item"), None),
        (refers("// $('Gone').item\nreturn '{{ $(\"Gone\").item }}'", "jsCode"), None),
        (workflow(chain(15), *(node(f"note {n}", "stickyNote") for n in range(60))), None),
    ],
)
def test_failures_and_their_look_alikes(trace, detector):
    assert list(found(trace)) == [detector] * bool(detector)


def test_missing_settings_are_advice():
    for name in ("timeout", "error"):
        result = detect(name, workflow("a>b"))
        assert (result.detected, result.severity.value) == (False, "minor")


def test_what_cannot_be_judged_is_not_called_clean():
    listed = {"id": "7", "workflowId": "w", "finished": True, "status": "success"}
    assert {detect(name, listed).assessment for name in NAMES} == {"abstained"}
    assert detect("error", {"events": []}).assessment == "error"
    assert detect("error", {"nodes": [1], "connections": {}}).assessment == "error"


def test_every_envelope_gives_the_same_finding(tmp_path):
    failed = recorded("error-continues")
    printed = tmp_path / "run.json"
    printed.write_text(f"Starting\n{json.dumps({'data': failed['data']} | failed, indent=2)}\nEnd")
    page = {"data": [recorded("loop-healthy"), failed], "nextCursor": None}
    assert found(printed) == found(page) == found([failed]) == found(failed)


def test_a_database_row_without_its_workflow():
    row = recorded("database-row")
    assert '"Charge" failed' in found(json.loads(row["data"]))["error"]
    assert "column workflowData" in detect("error", row | {"workflowData": "{"}).explanation


def flatted(root):
    table = [root]

    def refer(value):
        if not isinstance(value, str | list | dict):
            return value
        table.append(value)
        return str(len(table) - 1)

    for index, value in enumerate(table):
        if isinstance(value, dict):
            table[index] = {key: refer(item) for key, item in value.items()}
        elif isinstance(value, list):
            table[index] = list(map(refer, value))
    return table


DATA = st.recursive(
    st.none() | st.integers() | st.text("01a", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("01a"), inner, max_size=3),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(DATA)
def test_the_database_encoding_round_trips(value):
    table = flatted(execution({}, ("a", [{"value": value}]))["data"])
    assert pisama.load_trace(table).spans[0].output_data == {"value": [{"value": value}]}


def test_hostile_database_encodings():
    with pytest.raises(ValueError, match="no element '9'"):
        pisama.analyze([{"resultData": "9"}])
    doubling = [{"resultData": "1"}, *([str(n), str(n)] for n in range(2, 60)), "end"]
    with pytest.raises(ValueError, match="PISAMA_MAX_FILE_BYTES"):
        pisama.analyze(doubling)


def test_the_core_sees_the_tools_of_an_agent():
    use = {"data": {"ai_tool": [[{"json": {"response": "Nothing"}}]]}, "source": [None]}
    data = {"resultData": {"runData": {"Search": [use] * 6}}}
    assert [issue.type for issue in pisama.analyze({"data": data}).issues] == ["loop"]
