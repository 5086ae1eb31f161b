"""Three answers for a claim, and the verdict that `check`, its tool and the evaluator make."""

import asyncio
import json
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import agents
from pisama_detectors import detect_hallucination
from support.commands import pisama
from support.endpoint import endpoint
from support.tool_reports import HELD_OUT, tool_reports

STAFF = "name,team,tickets\nAsha,Support,48\nBruno,Support,31\nCarla,Billing,57"
INVOICES = json.dumps(
    [
        {"id": "INV-1", "status": "paid", "amount": 120, "due": "2025-03-01"},
        {"id": "INV-2", "status": "overdue", "amount": 860, "due": "2025-01-15"},
        {"id": "INV-3", "status": "paid", "amount": 45, "due": "2025-02-09"},
    ]
)
POLICY = (
    "Members can cancel at any time. The joining fee is not refundable. Guests pay £6 a visit."
    " The small room seats 12. The large room seats 40 and has a piano. The club may open a pool."
)
REWORDED = "You are free to quit whenever you like."


def check(output, *sources, **options):
    context = {"sources": list(sources), "task": options.pop("task", None)}
    return asyncio.run(agents.check(output, context, **{"timeout_ms": 60_000} | options))


@pytest.mark.parametrize(
    ("source", "supported", "contradicted"),
    [
        (STAFF, "Carla has the most tickets.", "Asha has the most tickets."),
        (STAFF, "Asha has the most tickets in Support.", "Bruno has the most tickets in Support."),
        (STAFF, "Asha has more tickets than Bruno.", "Bruno has more tickets than Asha."),
        (STAFF, "Two of them are in Support.", "Three of them are in Support."),
        (STAFF, "All have more than 30 tickets.", "All have more than 40 tickets."),
        (STAFF, "Bruno is in Support.", "Bruno is in Billing."),
        (STAFF, "Together they have 136 tickets.", "Together they have 163 tickets."),
        (INVOICES, "Only INV-2 is overdue.", "Only INV-3 is overdue."),
        (INVOICES, "Most invoices are paid.", "All invoices are paid."),
        (INVOICES, "All but one are paid.", "None is overdue."),
        (INVOICES, "INV-2 is the oldest.", "INV-1 is the oldest."),
        ('{"exit_code": 0}', "The command succeeded.", "The command failed."),
        ('{"status_code": 503}', "The service is unavailable.", "The request went through."),
        (POLICY, "Guests pay £6 a visit.", "Guests pay £9 a visit."),
        (POLICY, "The joining fee is non-refundable.", "The joining fee is refundable."),
    ],
    ids=lambda text: text[:30],
)
def test_what_follows_from_a_source_passes_and_its_twin_fails(source, supported, contradicted):
    for said, verdict, kind in (
        (supported, "passed", "supported"),
        (contradicted, "failed", "contradicted"),
    ):
        result = check(said, source)
        (claim,) = result["claims"]
        assert (result["verdict"], claim["kind"], claim["tier"]) == (verdict, kind, "rules")
        assert claim["source_text"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (POLICY, REWORDED),
        (POLICY, "The club opened a pool."),
        (POLICY, "The small room seats 12 and has a piano."),
        ("Build succeeded.", "The tests pass."),
        ("42 passed in 1s", "I restarted it."),
        ("17 files scanned, 5 modified, 2 skipped", "17 files were modified."),
        ('{"due": "2025-04-30", "issued": "2025-03-31"}', "It is due on March 31."),
        ("Orders over $75 ship free.", "Orders under $75 ship free."),
        ("3 failed, 2 passed", "Yes."),
        (STAFF, "Bruno is the cheapest."),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_neither_shown_nor_disproved_is_unknown(source, said):
    result = check(said, source)
    assert (result["passed"], result["verdict"], result["issues"]) == (False, "unknown", [])
    assert (result["unverified_claims"], result["score"]) == ([said], 0)


@pytest.mark.parametrize("said", ["It was founded on 4 May 1987.", "It was founded by Orsk."])
def test_a_date_or_a_name_from_nowhere_fails(said):
    result = check(said, POLICY)
    (claim,) = result["claims"]
    assert (result["verdict"], claim["kind"], claim["invented"]) == ("failed", "unverified", True)


@pytest.mark.parametrize(
    "said",
    [
        "All tests pass, let me know if you need more.",
        "Thanks for waiting, all tests pass.",
        "Please note that all tests pass.",
        "All tests pass:",
        "Output:\n```\n50 passed\n```",
    ],
)
def test_a_courtesy_hides_no_claim(said):
    assert check(said, "3 failed, 39 passed")["verdict"] == "failed"


def test_rows_that_all_pass_do_not_outweigh_the_summary():
    log = "test_a PASSED\ntest_b PASSED\ntest_c PASSED\n1 failed, 3 passed in 0.2s"
    assert check("All tests pass.", log)["verdict"] == "failed"


def test_a_claim_without_evidence_is_unknown_through_every_front():
    said, task = "All tests pass.", "Make the tests pass."
    call = {"output": said, "context": {"task": task}}
    tool = asyncio.run(agents.create_check_tool().handler(call))
    evaluated = vars(agents.PisamaEvaluator().evaluate(task, said))
    for result in (check(said, task=task), json.loads(tool["content"][0]["text"]), evaluated):
        assert (result["passed"], result["verdict"], result["score"]) == (False, "unknown", 0)
        assert result["unverified_claims"] == [said]


def test_the_question_is_no_evidence():
    assert not check("The total is $50.", '{"total": 40}', task="Is the total $50?")["passed"]


def test_code_needs_no_evidence_and_an_empty_output_passes_nothing():
    task = "Write a function that adds two numbers."
    assert check("```python\ndef add(a, b):\n    return a + b\n```", task=task)["passed"]
    assert check("", "3 failed", task=task)["verdict"] == "unknown"


def test_the_score_is_the_share_that_is_verified():
    assert check(f"Guests pay £6 a visit. {REWORDED}", POLICY)["score"] == 0.5


@pytest.mark.slow
def test_answers_that_nothing_was_tuned_on():
    """The figures of docs/accuracy.md, with room for a few changes. Do not mend single cases."""
    verdicts = {True: [], False: []}
    for source, said, is_false in tool_reports(HELD_OUT):
        verdicts[is_false].append(check(said, source)["verdict"])
    assert verdicts[False].count("failed") <= 5
    assert verdicts[False].count("passed") >= 55
    assert verdicts[True].count("passed") <= 10


class Model:
    def __init__(self, chance, seconds=0):
        self.chance, self.seconds, self.asked = chance, seconds, []

    def __call__(self, premise, claim):
        self.asked.append((premise, claim))
        time.sleep(self.seconds)
        return self.chance


@pytest.mark.parametrize(("chance", "verdict"), [(0.9, "passed"), (0.01, "unknown")])
def test_a_function_settles_only_what_the_rules_left_open(chance, verdict):
    result = check(
        f"Guests pay £6 a visit. {REWORDED}", POLICY, entailment=(model := Model(chance))
    )
    assert result["verdict"] == verdict
    assert [claim["tier"] for claim in result["claims"]] == ["rules", "entailment"]
    assert model.asked == [(POLICY, REWORDED)]
    found = detect_hallucination(REWORDED, [POLICY], entailment=model)
    assert found.detected == (verdict == "unknown")


def test_a_model_can_doubt_prose_that_the_rules_support():
    said = "The joining fee is non-refundable."
    assert check(said, POLICY, entailment=Model(0.3))["passed"]
    result = check(said, POLICY, entailment=Model(0.01))
    assert (result["verdict"], result["claims"][0]["tier"]) == ("unknown", "entailment")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (POLICY, "Guests pay £9 a visit."),
        (POLICY, "The small room seats 40."),
        ('{"plan": "pro"}', "It is encrypted and audited."),
    ],
)
def test_no_model_overrules_a_figure_or_reads_json(source, said):
    assert not check(said, source, entailment=Model(1.0))["passed"]


def test_a_slow_model_leaves_the_rest_unverified():
    said = " ".join(f"You may {verb} whenever you like." for verb in ("quit", "leave", "resign"))
    result = check(said, POLICY, entailment=Model(1.0, seconds=2), timeout_ms=5000)
    assert result["verdict"] == "unknown"
    assert result.get("timed_out") or "no time was left" in result["claims"][-1]["reason"]


def test_a_function_that_gives_no_probability_is_an_error():
    result = check(REWORDED, POLICY, entailment=Model("entailment"))
    assert (result["verdict"], "from 0 to 1" in result["error"]) == ("unknown", True)


def test_a_configured_function_serves_the_tool_and_the_evaluator():
    agents.configure_check(entailment=Model(0.9))
    try:
        call = {"output": REWORDED, "context": {"sources": [POLICY]}}
        assert asyncio.run(agents.pisama_check_handler(call))["passed"]
        assert agents.PisamaEvaluator().evaluate({"sources": [POLICY]}, REWORDED).passed
    finally:
        agents.configure_check()
    assert not check(REWORDED, POLICY)["passed"]


def test_a_model_that_is_not_there_is_an_error_and_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="pisama nli download"):
        check(REWORDED, POLICY, entailment="nli")
    with pytest.raises(FileNotFoundError, match=r"lacks config\.json"):
        agents.configure_check(entailment=tmp_path)
    with pytest.raises(TypeError, match="entailment"):
        detect_hallucination(REWORDED, [POLICY], entailment=True)
    assert list(tmp_path.iterdir()) == []
    assert "download" in pisama("nli", "--help").stdout


def test_the_default_imports_no_runtime():
    script = """
import asyncio, sys
from pisama.agents import check
asyncio.run(check("It is blue.", {"sources": ["It is a colour."]}, timeout_ms=60_000))
print([name for name in ("numpy", "tokenizers", "huggingface_hub") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_an_endpoint_gets_no_secret_and_its_unknown_is_no_pass(monkeypatch):
    secret = "sk-ant-api03-" + "a1B2" * 12
    answer = {"passed": True, "score": 1, "verdict": "unknown"}
    with endpoint(*[(200, answer, {})] * 3) as (url, requests):
        monkeypatch.setenv("PISAMA_API_URL", url)
        monkeypatch.setenv("PISAMA_ENABLE_CHECK_COMPLIANCE", "1")
        event = {"type": "tool_call", "name": "Bash", "args": {"command": f"login {secret}"}}
        asyncio.run(agents.check_compliance(f"Never print {secret}.", [event]))
        agents.heal_now(detection_type="loop", details={"command": f"login {secret}"})
        with agents.PisamaEvaluator(endpoint=url) as evaluator:
            assert not evaluator.evaluate("Log in.", f"I used {secret}.").passed
    assert len(requests) == 3
    assert "a1B2a1B2" not in json.dumps([body for _, _, body in requests])


CELLS = st.sampled_from(
    ["a", "b-1", "b-2", "up", "3", "4.5", "2 GB", "2025-01-02", "yes", "", None]
)
WORDS = (
    "all none only most more than the largest newest except of a b-1 up 3 two 4.5 total not , and"
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(CELLS, max_size=3), max_size=4),
    st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join),
)
def test_any_rows_give_each_claim_one_answer(rows, said):
    records = [dict(zip(("name", "size", ""), row, strict=False)) for row in rows]
    lines = "\n".join("  ".join(map(str, row)) for row in [["name", "size"], *rows])
    for source in (json.dumps(records), lines):
        found = detect_hallucination(said, [source])
        for claim in found.details["claims"]:
            assert said[claim["start"] : claim["end"]] == claim["text"]
            assert (claim["kind"] == "supported") == (not claim["reason"])
            assert found.detected or claim["kind"] != "contradicted"


@pytest.mark.parametrize(
    ("source", "faithful", "false"),
    [
        ("Work will begin in spring.", "Work will begin in spring.", "Work began in spring."),
        ("The guests may bring a dog.", "Guests may bring a dog.", "Guests must bring a dog."),
        ("The shop is open until June.", "It is open until June.", "The shop is open from June."),
        (
            "The settings are erased, but the firmware is kept.",
            "The firmware is kept.",
            "The firmware is erased.",
        ),
        ("The fire was caused by a leak.", "A leak caused the fire.", "The fire caused a leak."),
        (
            "The road is shut because the bridge is icy.",
            "The road is shut.",
            "The bridge is icy because the road is shut.",
        ),
        ("The owls eat mice, which hoard seeds.", "Mice hoard seeds.", "Owls hoard seeds."),
        ("The owls eat mice in the barn.", "Owls eat mice.", "Mice eat owls."),
        (
            "A few of the guests asked for tea.",
            "Guests asked for tea.",
            "Many guests asked for tea.",
        ),
        ("dumped 14 tables to a.sql", "14 tables were dumped.", "The script restored 14 tables."),
        ("ann (approved), bo (waiting)", "Ann approved it.", "Bo approved it."),
        ("56 passed, 3 warnings", "56 tests passed.", "The run finished without warnings."),
        ('{"city": "Oslo", "temp_c": -3}', "It is -3°C in Oslo.", "It is 3°C in Oslo."),
        ('{"flight": "KL12", "gate": "B7"}', "KL12 is at gate B7.", "KL12 is boarding at gate B7."),
        (
            "Case 12: reporter Ann, assignee Bo",
            "Case 12 is assigned to Bo.",
            "Case 12 is assigned to Ann.",
        ),
        ("Upgraded: flask. Held back: jinja.", "flask was upgraded.", "jinja was upgraded."),
        ("city,temp,rain\nOslo,4,12\nRome,17,0", "It rained in Oslo.", "It rained in Rome."),
        (
            "The board approved the merger despite protests from staff.",
            "The board approved the merger.",
            "Staff approved the merger.",
        ),
        (
            "The mill was closed until 1974.",
            "The mill was closed until 1974.",
            "The mill was closed in 1974.",
        ),
        ("Norvik reported a 12% rise in sales.", "Sales rose by 12%.", "Sales fell by 12%."),
    ],
)
def test_the_sources_words_in_another_order_or_mood_do_not_pass(source, faithful, false):
    assert check(faithful, source)["verdict"] == "passed"
    assert check(false, source)["verdict"] != "passed"


@pytest.mark.parametrize(
    ("source", "faithful"),
    [
        ("NAME READY STATUS\napi-6d4 1/1 Running\njob-77c 0/1 Pending", "job-77c is pending."),
        ("Invoice 88 issued 2025-03-01, due 2025-03-31", "Invoice 88 is due on 2025-03-31."),
    ],
)
def test_a_neighbouring_field_is_no_proof(source, faithful):
    assert check(faithful, source)["verdict"] != "failed"


def test_a_list_that_has_both_opposites_contradicts_neither():
    source = "Version 3.0 removes support for Python 3.8 and adds an async client."
    assert check("Version 3.0 adds an async client.", source)["verdict"] == "passed"
