"""What the n8n rules leave alone. The plainest cases are in `test_n8n.py`."""

from support.exemptions import assert_exempt, pairs
from support.n8n import chain, execution, node, workflow

LOOP = node("loop", "splitInBatches")
CONTINUES = node("a", continueOnFail=True)
TWO_OUTPUTS = node("a", onError="continueErrorOutput")
LAPS = [("a", [{}]), ("if", [{}])]
GONE = {"value": "={{ $('Gone').item.json.id }}"}


def with_data(run, **data):
    return run | {"data": run["data"] | data}


def spinning(status, laps=3):
    return execution(workflow("a>b b>a"), *[("a", [{}]), ("b", [{}])] * laps, status=status)


def repeating(status="success", **condition):
    drawing = workflow("a>if if:1>a if>b", node("if", "if", parameters=condition))
    return execution(drawing, *LAPS * 12, status=status)


def left_early(wires, **data):
    run = execution(workflow(wires, LOOP, node("a", "if")), ("loop", []), ("a", [{}]))
    waiting = {"node:loop": {"currentRunIndex": 0, "items": [{}]}}
    return with_data(run, executionData={"contextData": waiting}, **data)


def stopped(message, kind="code", status="error"):
    run = execution(workflow("a>b", node("b", kind)), ("a", [{}]), ("b", []), status=status)
    run["data"]["resultData"] |= {"error": {"message": message}, "lastNodeExecuted": "b"}
    return run


def error_branch(kind, result):
    run = execution(workflow("a:1>b", TWO_OUTPUTS, node("b", kind)), ("a", []), ("b", [result]))
    run["data"]["resultData"]["runData"]["a"][0]["data"]["main"].append([{"json": {"error": "x"}}])
    return run


def carried(second_error):
    drawing = workflow("a>b", CONTINUES, node("b", continueOnFail=True))
    return execution(drawing, ("a", [{"error": "500"}]), ("b", [{"error": second_error}]))


def sizes(*counts):
    return execution(workflow("a>b"), *(("a", [{"n": 1}] * count) for count in counts))


def took_an_hour(*nodes):
    run = execution(workflow("a>b", *nodes, executionTimeout=60), ("a", [{}]))
    return run | {"startedAt": "2026-01-01T10:00:00Z", "stoppedAt": "2026-01-01T11:00:00Z"}


def waits(amount, version=1.1, **fields):
    wait = node("wait", "wait", version, {"amount": amount}, **fields)
    return workflow("a>wait", wait, executionTimeout=10)


def wide(kind="main", **fields):
    drawing = workflow("a>b", *(node(f"n{n}", **fields) for n in range(40)))
    for n in range(40):
        drawing["connections"][f"n{n}"] = {kind: [[{"node": "a"}]]}
    return drawing


EXEMPTIONS = {
    "n8n_cycle": {
        "a gate in the cycle": (workflow("a>b b>a"), workflow("a>b b>a", node("b", "filter"))),
        "the execution got out": (spinning("canceled"), spinning("success")),
        "it failed on an early lap": (spinning("error"), spinning("error", laps=2)),
        "a counted loop": (repeating(test="={{ $json.ok }}"), repeating(test="={{ $runIndex }}")),
        "a counted loop that is still running": (
            repeating("canceled", test="={{ $runIndex }}"),
            repeating("running", test="={{ $runIndex }}"),
        ),
        "a deliberate break": (
            left_early("loop:1>a a:1>loop a>out loop>done"),
            left_early("loop:1>a a:1>loop a>out"),
        ),
        "run up to a chosen node": (
            left_early("loop:1>a a>loop loop>done"),
            left_early("loop:1>a a>loop loop>done", startData={"destinationNode": "a"}),
        ),
    },
    "n8n_error": {
        "a person cancelled it": (
            stopped("The execution was cancelled because it timed out", status="canceled"),
            stopped("The execution was cancelled manually", status="canceled"),
        ),
        "an error item carried along": (carried("404"), carried("500")),
        "the branch ends with a result": (error_branch("set", {}), error_branch("set", {"a": 1})),
        "the branch ends with a report": (error_branch("set", {}), error_branch("slack", {})),
        "a wired error output": (workflow("a>b", TWO_OUTPUTS), workflow("a:1>b", TWO_OUTPUTS)),
        "an error workflow": (workflow("a>b"), workflow("a>b", errorWorkflow="7")),
        "an error trigger": (workflow("a>b"), workflow("a>b", node("a", "errorTrigger"))),
    },
    "n8n_schema": {
        "the author's own words": (
            stopped("id must be of type number"),
            stopped("id must be of type number", "stopAndError"),
        ),
        "a disabled node": (
            workflow("a>b", node("b", parameters=GONE)),
            workflow("a>b", node("b", parameters=GONE, disabled=True)),
        ),
        "a node that is not connected": (
            workflow("a>c", node("c", parameters=GONE)),
            workflow("a>b", node("c", parameters=GONE)),
        ),
    },
    "n8n_resource": {
        "few passes": (sizes(10, 50, 100, 150, 200), sizes(10, 100, 150, 200)),
        "it shrinks once": (sizes(10, 50, 100, 150, 200), sizes(10, 50, 40, 150, 200)),
        "slight growth": (sizes(10, 170, 180, 190, 200), sizes(160, 170, 180, 190, 200)),
        "tiny data": (sizes(1, 2, 3, 4, 100), sizes(1, 2, 3, 4, 99)),
    },
    "n8n_timeout": {
        "the author's own words": (stopped("timed out"), stopped("timed out", "stopAndError")),
        "it may have been parked": (took_an_hour(), took_an_hour(node("b", "wait"))),
        "a wait long enough to be parked": (waits(64), waits(65)),
        "a wait in hours": (waits(30), waits(30, version=1)),
        "a disabled wait": (waits(30), waits(30, disabled=True)),
    },
    "n8n_complexity": {
        "sub-nodes": (wide(), wide("ai_tool")),
        "disabled nodes": (wide(), wide(disabled=True)),
        "an execution": (workflow(chain(30)), execution(workflow(chain(30)), ("n0", [{}]))),
    },
}


@pairs(EXEMPTIONS)
def test_an_exemption(rule, reported, exempt):
    assert_exempt(rule, reported, exempt)
