import pytest

from pisama import Span, SpanKind, analyze
from support.spans import call, run, says, user


def issues(detector, *spans):
    return analyze(run(*spans), detectors=[detector]).issues


def retrieval(**data):
    return Span(name="search", kind=SpanKind.RETRIEVAL, output_data=data)


def test_a_reply_with_another_amount_cites_both_records():
    lookup = call("get_order", '{"order": 77, "status": "shipped", "total": 59.9}')
    reply = says("Order 77 has shipped. The total is $95.90.")
    (issue,) = issues("hallucination", user("Where is my order?"), lookup, reply)
    assert "'$95.90', but the source has '59.9'" in issue.summary
    assert [item["span_ids"] for item in issue.evidence] == [[reply.span_id], [lookup.span_id]]


def test_a_faithful_reply_may_use_what_it_saw_earlier():
    assert not issues(
        "hallucination",
        user("I am Dana Wolfe, and I paid $59.90."),
        says("Which order is it?"),
        user("Order 77."),
        call("get_order", '{"order": 77, "status": "shipped"}'),
        says("Dana Wolfe, order 77 for $59.90 has shipped. I can send a receipt if you like."),
    )


def test_the_fields_of_a_record_keep_their_names():
    spans = retrieval(invoice=4, paid=False), says("Invoice 4 is paid.")
    assert issues("hallucination", *spans)


def test_a_citation_must_match_what_was_retrieved():
    found = retrieval(documents=[{"text": "Refunds take a week.", "title": "Guide"}, "No fees."])
    assert not issues("citation", found, says("A week (source: Guide), with no fees [2]."))
    (issue,) = issues("citation", found, says("A week [1], or a day by card [3]."))
    assert issue.evidence[0]["excerpt"] == "[3]"


@pytest.mark.parametrize("detector", ["hallucination", "citation"])
def test_without_sources_they_abstain(detector):
    result = analyze(run(user("Is it up?"), says("It is up [1].")), detectors=[detector])
    assert [each["assessment"] for each in result.detector_assessments] == ["abstained"]
