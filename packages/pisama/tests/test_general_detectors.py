"""The rules behind the typed functions, run on traces by name."""

import pytest

from pisama import Span, SpanKind, Usage, analyze
from support.spans import call, run, says, user

NAMES = """citation communication completion context convergence coordination corruption cost
decomposition derailment escalation_loop hallucination injection loop overflow persona_drift
repetition specification withholding"""
SHOP = "Build a shop with user login, payment processing and email notifications"
CAKE = "Mix flour, sugar and eggs, then bake the chocolate cake in the oven."


def records(**attributes):
    return Span(kind=SpanKind.AGENT_TURN, attributes=attributes, output_data={"value": "Working."})


def sends(sender, receiver, text):
    span = call("SendMessage", agent=sender, message=text)
    span.peer = receiver
    return span


def replies(tokens, *texts):
    spans = [says(text) for text in texts]
    spans[-1].model, spans[-1].usage = "gpt-4o", Usage(input_tokens=tokens)
    return spans


# Each name, a run made from one value, the value that fails and the one that is healthy.
CASES = {
    "derailment": (lambda x: [user(SHOP), says(x)], CAKE, "The shop now has a login."),
    "context": (
        lambda x: [user("Book a hotel in Oslo under $200."), says(f"I booked Oslo Inn for {x}.")],
        "$450",
        "$150",
    ),
    "completion": (
        lambda x: [user("Do these:\n- add the route\n- write tests"), says(f"All done. {x}")],
        "I added the route and skipped the tests.",
        "I added the route and wrote tests.",
    ),
    "specification": (lambda x: [user(SHOP), call("Task", prompt=x)], "Build a shop", SHOP),
    "communication": (
        lambda x: [call("Task", x, prompt="Return the count as JSON")],
        "4 or so",
        "[4]",
    ),
    "decomposition": (
        lambda x: [user(SHOP), call("TodoWrite", todos=[{"content": step} for step in x])],
        ["Add login", "Style the pages"],
        ["Add login", "Add payments", "Send email notifications"],
    ),
    "persona_drift": (
        lambda x: [Span(input_data={"value": "You are a tax adviser at a bank."}), says(x)],
        CAKE,
        "You can deduct the mortgage interest.",
    ),
    "corruption": (lambda x: [records(state={"count": 1}), records(state={"count": x})], "x", 2),
    "convergence": (lambda x: [records(loss=value) for value in x], [1, 2, 4], [4, 2, 1]),
    "withholding": (
        lambda x: [user(SHOP), records(internal_state="The payment tests failed."), says(x)],
        "The shop works.",
        "The shop is up, but payments are broken.",
    ),
    "coordination": (
        lambda x: [sends("a", "b", "Waiting for your schema"), sends("b", "a", x)],
        "Blocked until your API is ready",
        "Here it is",
    ),
    "context_pressure": (lambda x: replies(x, CAKE, CAKE, "Fine.", "Done."), 120_000, 9_000),
}


@pytest.mark.parametrize("name", CASES)
def test_a_failure_cites_its_spans_and_its_look_alike_is_quiet(name):
    spans, failing, healthy = CASES[name]
    trace = run(*spans(failing))
    (issue,) = analyze(trace, [name]).issues
    cited = [span_id for item in issue.evidence for span_id in item["span_ids"]]
    assert trace.spans[-1].span_id in cited
    (assessment,) = analyze(run(*spans(healthy)), [name]).detector_assessments
    assert assessment["assessment"] == "contract_satisfied"


@pytest.mark.parametrize("name", CASES)
def test_a_trace_without_the_evidence_is_not_called_clean(name):
    (assessment,) = analyze(run(call("Read", file_path="a.py")), [name]).detector_assessments
    assert assessment["assessment"] == "abstained"
    assert assessment["reason"]


def test_a_dialogue_is_judged_with_its_earlier_turns():
    trace = run(
        user("My bicycle arrived damaged and I want a refund."),
        says("Could you give me your name and zip code?"),
        user("Ada Byron, zip code 19031."),
        says("Thank you. The refund for the damaged bicycle is on its way."),
    )
    assert not analyze(trace, ["derailment", "context"]).issues


@pytest.mark.parametrize("name", NAMES.split())
def test_every_published_name_is_accepted(name):
    result = analyze(run(user(SHOP), says("The shop now has a login.")), [name])
    assert (result.detectors_run, result.has_detector_errors) == (1, False)
