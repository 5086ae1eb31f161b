"""An AI agent that fails, in an execution that succeeds."""

import pytest

import pisama
from support.n8n import execution, node, workflow

LIMIT = "Agent stopped due to max iterations."
TOOL_ERROR = 'HTTP 404 There was an error: "Not found"'


def agent(name="agent", **fields):
    return node(name, **fields) | {"type": "@n8n/n8n-nodes-langchain.agent"}


def answered(answer, following=None, **fields):
    drawing = workflow("agent>next", agent(**fields), following or node("next"))
    return execution(drawing, ("agent", [{"output": answer}]), ("next", [{"output": answer}]))


def shown(run):
    return [(issue.type, issue.details["node"]) for issue in pisama.analyze(run).issues]


@pytest.mark.parametrize(
    ("answer", "words", "fix"),
    [
        (LIMIT, "ran out of iterations", "Max Iterations"),
        ("Agent stopped due to iteration limit or time limit.", "ran out of", "Max Iterations"),
        (TOOL_ERROR, "gave a tool's error as its answer", "Mend the tool"),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"onError": "continueErrorOutput"}])
def test_a_notice_in_place_of_an_answer_is_one_failure(answer, words, fix, settings):
    (issue,) = pisama.analyze(answered(answer, **settings)).issues
    assert (issue.type, issue.severity, issue.details["node"]) == ("n8n_error", 65, "agent")
    assert words in issue.summary
    assert fix in issue.recommendation


def test_the_error_of_a_newer_agent_on_its_success_output():
    drawing = workflow("agent>next", agent(onError="continueRegularOutput"))
    run = execution(drawing, ("agent", [{"error": "Max iterations (10) reached."}]))
    assert shown(run) == [("n8n_error", "agent")]


def test_without_the_workflow_the_first_node_that_holds_it_is_named():
    assert shown(answered(LIMIT) | {"workflowData": {}}) == [("n8n_error", "agent")]


def test_two_agents_at_their_limit_are_two_failures():
    assert shown(answered(LIMIT, agent("next"))) == [("n8n_error", "agent"), ("n8n_error", "next")]


def test_an_agent_used_as_a_tool_leaves_it_to_its_owner():
    run = answered("Here is what I found.")
    run["data"]["resultData"]["runData"]["helper"] = [
        {"data": {"ai_tool": [[{"json": {"output": LIMIT}}]]}}
    ]
    result = pisama.analyze(run)
    assert (result.issues, [each.details["node"] for each in result.advice]) == ([], ["helper"])


@pytest.mark.parametrize(
    "run",
    [
        answered(f'"{LIMIT}" means that the limit was too low.'),
        answered("There was an error in your order, which I have corrected."),
        answered({"text": "Shipped"}),
        answered(LIMIT, node("next", "if", parameters={"rightValue": "Agent stopped"})),
        execution(workflow("log>b", node("log", "postgres")), ("log", [{"output": LIMIT}])),
    ],
)
def test_look_alikes_are_quiet(run):
    assert shown(run) == []
