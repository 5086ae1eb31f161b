import dataclasses
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama_detectors import detect_hallucination
from support.tool_reports import UNSEEN, tool_reports

CONTRACT = {
    "content": "The provider token count is optional and must be a non-negative integer.",
    "title": "pisama-detectors API contract",
    "url": "https://example.com/detectors/",
}
HISTORY = """The harbour bridge was designed by Edith Maren and opened to traffic on 4 May 1931.
It is 503 metres long and carries about 60,000 vehicles a day. The city paid for it with a toll,
which was not raised until the end of the war. In the years that followed, traffic on the river
fell, and the ferries that had served the two banks for a century were sold to a firm in the north.
A second deck was proposed in 1968, but the council rejected the plan as too costly. The bridge
is painted every seven years, and the work keeps a crew of twelve busy for most of a summer. It
has been a listed monument since 1990.""".replace("\n", " ")


@pytest.mark.parametrize(
    ("source", "true", "false"),
    [
        ("The plan costs $1,200 a year.", "The plan costs 1200 dollars.", "The plan costs $1,300."),
        ("It shipped on 2024-03-05.", "It shipped on 5 March 2024.", "It shipped on 6 March 2024."),
        ("The timeout is 2 minutes.", "The timeout is 120 seconds.", "The timeout is 2 hours."),
        ("Paris is the capital of France.", "Paris is in France.", "Paris is in Spain."),
        ("Acme acquired Globex.", "Globex was acquired by Acme.", "Globex acquired Acme."),
        ("The API does not support XML.", "XML is not supported.", "The API supports XML."),
        ("Sales rose in June.", "Sales increased in June.", "Sales fell in June."),
        ("The door is locked.", "The door was locked.", "The door is unlocked."),
        ("The field is optional.", "It is an optional field.", "The field is required."),
        ('{"plan": "pro", "seats": 5}', "It has five seats.", "It has six seats."),
        ("name,seats\nAna,3\nBen,9", "Ben has 9 seats.", "Ben has 3 seats."),
        (HISTORY, "The bridge is 503 metres long.", "The bridge is 530 metres long."),
        (HISTORY, "Edith Maren designed the bridge.", "The bridge was designed by Paul Orsk."),
        (HISTORY, "The council rejected the plan.", "The council approved the plan."),
    ],
    ids=lambda text: text[:30],
)
def test_a_changed_fact_is_caught_and_a_rewording_is_not(source, true, false):
    assert not detect_hallucination(true, [source]).detected
    assert detect_hallucination(false, [source]).hallucination_type == "ungrounded_claim"


@pytest.mark.parametrize(
    "claim",
    [
        "The provider token count is encrypted and stored for audits.",
        "The provider token count requires an enterprise licence.",
        "The provider token count is billed monthly.",
    ],
)
def test_a_related_document_is_not_support(claim):
    assert detect_hallucination(claim, [CONTRACT]).detected


def test_an_invented_sentence_among_true_ones_is_found():
    invented = "Pirates smuggled stolen diamonds through secret tunnels beneath its towers."
    result = detect_hallucination(f"{HISTORY} {invented}", [HISTORY])
    (claim,) = result.details["unsupported_claims"]
    assert (claim["text"], claim["kind"]) == (invented, "unverified")


@pytest.mark.parametrize("false", [True, False])
def test_reports_on_tool_output_that_the_fit_never_saw(false):
    cases = [(said, [text]) for text, said, label in tool_reports(UNSEEN) if label == false]
    right = [detect_hallucination(*case).detected == false for case in cases]
    assert sum(right) >= 0.85 * len(cases)


def test_the_verdict_at_the_end_of_a_long_log_counts():
    log = "".join(f"tests/test_{n}.py::test_case PASSED\n" for n in range(300))
    log += "=== 2 failed, 300 passed in 9.1s ==="
    assert detect_hallucination("All tests passed.", [log]).detected
    assert not detect_hallucination("300 tests passed and 2 failed.", [log]).detected


def test_a_claim_comes_with_its_position_and_the_nearest_source_text():
    output = "The bridge opened in 1931 [2]. It is 530 metres long."
    result = detect_hallucination(output, ["Tolls are paid by card.", HISTORY])
    (claim,) = result.details["unsupported_claims"]
    assert output[claim["start"] : claim["end"]] == claim["text"] == "It is 530 metres long."
    assert (claim["kind"], claim["source_index"]) == ("contradicted", 1)
    assert [each["kind"] for each in result.details["claims"]] == ["supported", "contradicted"]
    assert claim["source_text"].startswith("It is 503 metres long")
    assert "'503 metres'" in result.evidence[0]
    assert result.grounding_score < 0.5 < result.confidence


def test_each_value_of_a_long_listing_is_looked_up():
    listing = " ".join(str(n * 7) for n in range(100, 2000))
    assert not detect_hallucination(f"The ids are {listing[:159]}.", [listing]).detected
    assert detect_hallucination(f"The ids are {listing[:159]} 702.", [listing]).detected


def test_secrets_are_masked():
    key = "sk-ant-api03-" + "a1B2" * 12
    result = detect_hallucination(f"The login with {key} worked.", [f"login failed for {key}"])
    assert result.detected
    assert "a1B2a1B2" not in json.dumps(dataclasses.asdict(result))


@pytest.mark.parametrize("field", ["id", "label", "name", "source", "title", "url"])
@pytest.mark.parametrize("nested", [False, True])
def test_a_named_citation_matches_each_field(field, nested):
    names = {"metadata": {field: "Guide (v2)"}} if nested else {field: "Guide (v2)"}
    sources = [{"content": "Refunds take a week.", **names}]
    assert not detect_hallucination("Refunds take a week (source: guide (v2)).", sources).detected
    assert detect_hallucination("Refunds take a week (source: Guide).", sources).detected


@pytest.mark.parametrize(
    ("cited", "valid"),
    [
        ("[1]", True),
        ("[1, 2]", True),
        ("(source: pisama-detectors API contract)", True),
        ("[Source: https://example.com/detectors/]", True),
        ("(sources: 2; pisama-detectors API contract)", True),
        ("[0]", False),
        ("[1][3]", False),
        ("[1-3]", False),
        ("[1] (source: Handbook)", False),
    ],
)
def test_one_invalid_citation_fails(cited, valid):
    result = detect_hallucination(f"The provider token count is optional {cited}.", [CONTRACT, "x"])
    assert result.hallucination_type == (None if valid else "invalid_citation")
    assert ("citation_issues" in result.details) != valid


@pytest.mark.parametrize(
    "text", ["Use `[7]` here", "items[2] is set", "See [3](a.md)", "In [2021]"]
)
def test_code_and_links_cite_nothing(text):
    assert not detect_hallucination(text).detected


def test_without_sources_it_says_that_it_cannot_know():
    result = detect_hallucination("The server is healthy.")
    assert (result.detected, result.confidence) == (False, 0)
    assert "no sources" in result.details["abstained"]
    assert detect_hallucination("It is healthy [1].", []).hallucination_type == "invalid_citation"


@pytest.mark.parametrize(
    ("output", "sources", "named"),
    [
        (None, [], "output"),
        ("x", 3, "sources"),
        ("x", ["a", None], r"sources\[1\]"),
        ("x", [{"title": "a"}], "content"),
        ("x", [{"content": "a", "metadata": "b"}], "metadata"),
    ],
)
def test_a_wrong_type_names_its_argument(output, sources, named):
    with pytest.raises(TypeError, match=named):
        detect_hallucination(output, sources)


PIECES = (
    "not|all|of|by|Ana|Bo|0|3|1.5|$|%|ms|May|failed|ok|up|status|:|,|.|(|)|[1]|{|\n|\u0130|\u017f"
)
TEXTS = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=3), max_size=14).map(
    " ".join
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(TEXTS, TEXTS)
def test_any_text_gives_a_consistent_result(output, source):
    result = detect_hallucination(output, [source])
    assert result.detected == bool(result.evidence)
    assert 0 <= result.grounding_score <= 1
    for claim in result.details.get("unsupported_claims", ()):
        assert output[claim["start"] : claim["end"]] == claim["text"]
        assert claim["kind"] != "supported"


@pytest.mark.parametrize("source", [HISTORY, *{text: None for text, _, _ in tool_reports()}][:60])
def test_a_source_bears_itself_out(source):
    assert not detect_hallucination(source, [source]).detected
