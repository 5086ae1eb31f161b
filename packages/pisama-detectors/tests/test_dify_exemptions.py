"""What the Dify rules leave alone. The plainest cases are in `test_dify.py`."""

from support.dify import app, events, node, summary
from support.exemptions import assert_exempt, pairs

KEY = "sk-" + "a1B2" * 8
HTTP_500 = node("http-request", outputs={"status_code": 500})
BAD_PARAMETER = {"status": "failed", "error": "Invalid parameter: temperature"}
BROKEN = node("code", "inner", status="failed", error="boom", iteration_id="outer")
REQUIRED = {"name": "query", "required": True}


def condition_on(variable):
    case = {"conditions": [{"variable_selector": ["n", variable]}]}
    return [app(check={"type": "if-else", "cases": [case]}), *events(HTTP_500)]


def tool(*edges, **schema):
    return app(*edges, t={"type": "tool", "paramSchemas": [REQUIRED | schema]})


def reads(source):
    return app(("s", "e"), e={"type": "end", "outputs": [{"value_selector": [source, "text"]}]})


def branch(*more_edges, **fields):
    design = app(("n", "a", "1"), *more_edges, n={"type": "question-classifier"})
    classifier = node("question-classifier", outputs={"class_id": "2"}, **fields)
    return [design, *events(classifier, node("answer", "a"))]


def first_class_for(count):
    runs = (
        events(node("question-classifier", inputs={"query": n}, outputs={"class": "1"}), run=n)
        for n in "abcdefgh"[:count]
    )
    return [event for run in runs for event in run]


def one_query_in(*classifiers):
    asked = [
        node("question-classifier", name, inputs={"query": "a"}, outputs={"class": str(number)})
        for number, name in enumerate(classifiers)
    ]
    return events(*asked)


def short(**fields):
    return events(node("iteration", inputs={"items": [1, 2]}, outputs={"output": [1]}, **fields))


def spent(**design):
    loop = node("loop", execution_metadata={"completed_reason": "loop_completed"})
    return [app(n={"type": "loop", **design}), *events(loop)]


def answers(text, **start):
    return events(node("start", "s", inputs=start), node("answer", outputs={"answer": text}))


def prompted(text):
    return events(node("llm", process_data={"prompts": [{"text": text}]}))


def exported(value):
    return app(variables=[{"name": "KEY", "value_type": "secret", "value": value}])


EXEMPTIONS = {
    "dify_tool_schema_mismatch": {
        "an If/Else tests the status": (condition_on("body"), condition_on("status_code")),
        "a provider's complaint": (
            events(node("tool", **BAD_PARAMETER)),
            events(node("llm", **BAD_PARAMETER)),
        ),
        "a node that is not connected": (tool(("s", "t")), tool()),
        "an optional parameter": (tool(("s", "t")), tool(("s", "t"), required=False)),
        "a parameter with a default": (tool(("s", "t")), tool(("s", "t"), default="a")),
        "a built-in scope": (reads("gone"), reads("conversation")),
    },
    "dify_classifier_drift": {
        "another way into the branch": (branch(), branch(("s", "a"))),
        "the fail branch": (branch(), branch(status="exception", error="Maximum time reached")),
        "a few queries": (first_class_for(5), first_class_for(4)),
        "two classifiers": (one_query_in("a", "a"), one_query_in("a", "b")),
    },
    "dify_iteration_escape": {
        "a shortened export": (short(), short(outputs_truncated=True)),
        "an iteration that failed": (short(), short(status="failed", error="boom")),
        "a fixed count": (spent(break_conditions=[{"value": "done"}]), spent()),
    },
    "dify_model_fallback": {
        "a container fails with its node": (
            events(BROKEN, node("iteration", "other", status="failed", error="boom")),
            events(BROKEN, node("iteration", "outer", status="failed", error="boom")),
        ),
        "a retry succeeds": (
            events(node("tool", status="failed", error="429")),
            events(node("tool", status="failed", error="429"), node("tool")),
        ),
        "another rule explains a partial success": (
            events(node("code"), status="partial-succeeded"),
            events(node("code", status="exception", error="TypeError"), status="partial-succeeded"),
        ),
        "a provider's prefix": (
            summary(node("llm", inputs={"model": "gpt-4o"}, outputs={"model": "openai/o3"})),
            summary(node("llm", inputs={"model": "gpt-4o"}, outputs={"model": "openai/gpt-4o"})),
        ),
    },
    "dify_variable_leak": {
        "the user typed it": (answers(KEY, api_key=KEY), answers(KEY, query=KEY)),
        "prose about passwords": (answers("password=hunter2abc"), answers("password=forgotten")),
        "a customer's record in a prompt": (prompted(KEY), prompted("123-45-6789")),
        "an exported placeholder": (exported("s3cr3t-value"), exported("your-key-here")),
        "carried along": (
            events(node("llm", outputs={"a": KEY}), node("end", "e", outputs={"a": KEY + "Z"})),
            events(node("llm", outputs={"a": KEY}), node("end", "e", outputs={"a": KEY})),
        ),
    },
}


@pairs(EXEMPTIONS)
def test_an_exemption(rule, reported, exempt):
    assert_exempt(rule, reported, exempt)
