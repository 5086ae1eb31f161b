"""What became of a child and its result."""

import json

import pytest

from pisama import analyze
from support.transcripts import cited, notice, session

BRIEF = "Fix the rounding in billing.py and add a test for half cents."


@pytest.fixture
def lead(tmp_path):
    return session(tmp_path)


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ('API Error: 529 {"type":"error"}', "died of an API error"),
        ("I found the function.\n\nAPI Error: Connection error.", "died of an API error"),
        ("You've hit your session limit · resets 3am", "hit a usage limit"),
        ("You're out of extra usage · resets 5pm", "hit a usage limit"),
        ("Claude AI usage limit reached|1750000000", "hit a usage limit"),
        ("Prompt is too long", "ran out of context"),
        ("I need Bash permission to run the tests. Could you grant it?", "lacked permission"),
        ("Both the Write and Edit tools were denied, so here is the patch.", "lacked permission"),
        ("Step. " * 200 + "\nI couldn't save it: the Write tool was denied.", "lacked permission"),
        ("I was unable to complete the fix: billing.py is missing.", "did not do the job"),
    ],
)
def test_a_failure_marked_completed_is_found(lead, report, cause):
    line = lead.delegate("Fix rounding", BRIEF, report)
    (issue,) = lead.issues("subagent_failure")
    assert cause in issue.summary
    assert (issue.outcome, cited(issue, lead)) == ("open", {line - 1, line})


@pytest.mark.parametrize(
    "report",
    [
        "Fixed. The client now retries when it gets API Error: 529.",
        "I could not find any rounding mistake.",
        "The handler returns 403 when permission is denied, as it should.",
        "Fixed. " * 60 + "\nI couldn't run the tests, as Bash was denied.",
    ],
)
def test_a_report_about_errors_is_no_failure(lead, report):
    lead.delegate("Fix rounding", BRIEF, report)
    assert not lead.issues("subagent_failure")


def test_stopped_and_declined_children_are_no_failure(lead):
    lead.call("Agent", "The user doesn't want to proceed.", error=True, prompt=BRIEF)
    lead.launch("a1", BRIEF)
    lead.notify("a1", "Let me look", "killed")
    assert not lead.issues("subagent_failure") + lead.issues("duplicate_work")


@pytest.mark.parametrize("repair", ["retry", "resume", "itself"])
@pytest.mark.parametrize(
    ("error", "severity"), [("API Error: 500", 30), ("Prompt is too long", 45)]
)
def test_redone_work_is_recovered(lead, repair, error, severity):
    child = lead.child("a1", BRIEF)
    child.read("billing.py")
    lead.notify("a1", error)
    if repair == "retry":
        lead.delegate("a1 retry", BRIEF, "Fixed.")
    elif repair == "resume":
        lead.send("a1", "Go on.")
        lead.notify("a1", "Fixed.")
    else:
        lead.edit("billing.py", "round", "quantize")
    result = analyze(lead.save(), ["subagent_failure"])
    (issue,) = result.issues + result.advice
    assert (issue.outcome, issue.severity) == ("recovered", severity)
    assert not lead.issues("duplicate_work") + lead.issues("runaway_delegation")


def test_one_outage_is_one_issue_and_stays_open_while_a_job_is_undone(lead):
    for name in ("billing", "orders"):
        lead.child(name, f"Fix {name}.py.").read(f"{name}.py")
    for name in ("billing", "orders"):
        lead.notify(name, "API Error: 529")
    lead.edit("billing.py", "a", "b")
    (issue,) = lead.issues("subagent_failure")
    assert (issue.outcome, issue.agents) == ("open", ["billing", "orders"])
    assert issue.wasted["claude-sonnet-4-6"]["input_tokens"] == 200


def test_a_failure_that_only_the_queue_recorded_is_cited_there(lead):
    lead.launch("a1", BRIEF)
    line = lead.enqueue("a1", "API Error: 529")
    lead.row("queue-operation", operation="remove")
    assert line in cited(lead.issues("subagent_failure")[0], lead)


def test_a_teammate_that_dies_in_its_own_process_is_reported_by_the_lead(lead):
    ann = lead.teammate("ann", separate=True)
    line = ann.say("You've hit your limit · resets 9pm", isApiErrorMessage=True)
    assert cited(lead.issues("subagent_failure")[0], ann) == {line}


@pytest.mark.parametrize(("operation", "lost"), [("popAll", True), ("remove", False)])
def test_a_queued_result_is_lost_unless_it_was_taken_in_mid_turn(lead, operation, lost):
    lead.launch("a1", BRIEF)
    line = lead.enqueue("a1", "Fixed.")
    assert not lead.issues("lost_result")
    lead.row("queue-operation", operation=operation)
    lead.user("Any news?")
    lead.say("None yet.")
    assert [line in cited(issue, lead) for issue in lead.issues("lost_result")] == [True] * lost


@pytest.mark.parametrize(
    "restart",
    [
        "Continue from where you left off.",
        notice("a1", "", "stopped", "No completion record was found in the previous session."),
    ],
)
def test_a_background_agent_does_not_survive_a_restart(lead, restart):
    lead.launch("a1", BRIEF)
    lead.say("It is running.")
    assert not lead.issues("lost_result")
    line = lead.user(restart)
    lead.say("Next step.")
    (issue,) = lead.issues("lost_result")
    assert "left behind" in issue.summary
    assert line in cited(issue, lead)


@pytest.mark.parametrize("returned", [True, False])
def test_a_conclusion_needs_the_children_back(lead, returned):
    for name in ("a1", "a2"):
        lead.launch(name, f"Review part {name}.")
    for name in ("a1", "a2") if returned else ():
        lead.notify(name, "Fine.")
    lead.say("Both review agents have finished and found nothing.")
    assert [issue.severity for issue in lead.issues("lost_result")] == ([] if returned else [60])


@pytest.mark.parametrize(("words", "found"), [("Waiting for ann.", 1), ("All set up.", 0)])
def test_a_stream_that_ends_while_waiting(lead, words, found):
    lead.teammate("ann")
    rows = [{"type": "system", "subtype": "init"}, *lead.rows[1:]]
    rows.append({"type": "result", "subtype": "success", "result": words})
    keys = ("type", "subtype", "message", "result", "toolUseResult")
    lead.rows = json.loads(
        json.dumps(
            [{k: row[k] for k in keys if k in row} | {"session_id": "s"} for row in rows]
        ).replace("toolUseResult", "tool_use_result")
    )
    assert len(lead.issues("lost_result")) == found


@pytest.mark.parametrize("answers", [True, False])
def test_a_teammate_that_idles_instead_of_reporting(lead, answers):
    lead.teammate("ann")
    lead.send("ann", "Please send your review findings.")
    lead.hear("ann", type="idle_notification")
    if answers:
        lead.hear("ann", "Two nits.")
    lead.say("Moving on.")
    assert bool(lead.issues("lost_result")) is not answers


@pytest.mark.parametrize(
    ("brief", "tool_calls", "found"),
    [
        ("Audit the billing code.", 0, True),
        ("Audit the billing code.", 12, False),
        ("Give your opinion on our billing review.", 0, False),
        ("Review billing.py:\n```\ntotal = round(x)\n```", 0, False),
    ],
)
def test_cited_lines_need_a_look(lead, brief, tool_calls, found):
    lead.delegate("Audit", brief, "billing.py:40 rounds twice.", tool_calls)
    assert bool(lead.issues("unsupported_report")) is found


@pytest.mark.parametrize(
    ("report", "found"),
    [
        ('Let me look.<function_calls>\n<invoke name="Read">', True),
        ("<read_file>\n<path>billing.py</path>\n</read_file>", True),
        ("I have read billing.py, and it is sound.", True),
        ("The logic is in tax.py, fees.py and totals.py.", True),
        ("The parser should accept `<tool_call>` tags, e.g. from Node.js.", False),
    ],
)
def test_a_child_without_any_call(lead, report, found):
    lead.delegate("Audit", "Read billing.py and audit it.", report, tool_calls=0)
    assert bool(lead.issues("unsupported_report")) is found


@pytest.mark.parametrize(("listed", "found"), [("", True), ("tax.py:3:x\nfees.py:9:y", False)])
def test_files_seen_in_a_search_count_as_opened(lead, listed, found):
    child = lead.child("a1", "Find the rounding mistakes.")
    child.call("Grep", listed, pattern="round")
    child.say(report := "See tax.py:3 and fees.py:9.")
    lead.notify("a1", report)
    assert bool(lead.issues("unsupported_report")) is found
