"""Messages, shutdowns and task lists."""

import pytest

from pisama import analyze_many
from support.transcripts import cited, session

SHUTDOWN = {"type": "shutdown_request"}
BUSY = {"success": False, "message": "Cannot cleanup team with 1 active member(s): ann. Use it."}


@pytest.fixture
def lead(tmp_path):
    return session(tmp_path)


@pytest.fixture
def pair(lead):
    return lead.teammate("ann", separate=True), lead.teammate("bo", separate=True)


def update(log, **fields):
    return log.call("TaskUpdate", "Updated task #1 status", taskId="1", **fields) - 1


@pytest.mark.parametrize(
    ("to", "why"),
    [("reviewer", "agent type"), ("anne", "no agent"), ("ann", None), ("Ann", None), ("*", None)],
)
def test_an_inbox_takes_any_name(lead, to, why):
    lead.teammate("ann", subagent_type="reviewer")
    lead.send(to, "Start with billing.py.")
    assert [why in issue.summary for issue in lead.issues("undelivered_message")] == [True] * bool(
        why
    )


def test_a_message_to_a_teammate_that_has_shut_down(lead):
    lead.teammate("ann")
    lead.send("ann", "Wrap up.")
    lead.hear("ann", type="shutdown_approved")
    lead.send("ann", SHUTDOWN)
    assert not lead.issues("undelivered_message")
    line = lead.send("ann", "One more thing.")
    (issue,) = lead.issues("undelivered_message")
    assert ("already ended" in issue.summary, line in cited(issue, lead)) == (True, True)


def test_a_teammates_misaddressed_message_goes_to_the_leads_result(lead, pair):
    ann, _ = pair
    ann.send("bo", "Yours now.")
    line = ann.send("coordinator", "All done.")
    found = {r.file: r.issues for r in analyze_many(lead.save().parent) if r.issues}
    (issue,) = found.pop(str(lead.path))
    assert (issue.type, line in cited(issue, ann), found) == ("undelivered_message", True, {})


@pytest.mark.parametrize("works", [True, False])
def test_an_exchange_is_a_loop_only_without_work(lead, pair, works):
    ann, bo = pair
    for thanks, answer in [("Thanks!", "Noted."), ("Thank you, bo.", "OK"), ("Got it.", "Thanks")]:
        ann.send("bo", thanks)
        bo.send("ann", answer)
        if works:
            bo.read("a.py")
    assert bool(lead.issues("message_loop")) is not works


@pytest.mark.parametrize("resolved", [True, False])
def test_waiting_for_each_other(lead, pair, resolved):
    ann, bo = pair
    ann.say("Waiting for bo to publish the schema.")
    bo.say("I'm blocked on ann.")
    if resolved:
        lead.send("bo", "You go first.")
    lead.user("Why is nothing happening?")
    assert bool(lead.issues("message_loop")) is not resolved


@pytest.mark.parametrize("obeys", [True, False])
def test_shutdown_is_ignored_only_if_it_never_comes(lead, obeys):
    lead.teammate("ann")
    for _ in range(2):
        lead.send("ann", SHUTDOWN)
        line = lead.call("TeamDelete", BUSY)
        lead.hear("ann", type="idle_notification")
    if obeys:
        lead.hear("system", type="teammate_terminated", message="ann has shut down.")
    assert [line in cited(i, lead) for i in lead.issues("team_lifecycle")] == [True] * (not obeys)


def test_a_team_from_before_the_log_is_known_by_its_messages(lead):
    lead.rows[0]["teamName"] = "crew"
    lead.send("bo", "Still there?")
    for _ in range(2):
        lead.call("SendMessage", {"success": True}, type="shutdown_request", recipient="ann")
        lead.hear("ann", type="idle_notification")
    assert '"ann" did not shut down' in lead.issues("team_lifecycle")[0].summary
    assert not lead.issues("undelivered_message")


@pytest.mark.parametrize("alive", [True, False])
def test_an_old_team_matters_while_it_has_members(lead, alive):
    lead.teammate("ann")
    if not alive:
        lead.hear("ann", type="shutdown_approved")
    lead.call("TeamCreate", 'Already leading team "crew".', error=True, team_name="next")
    assert bool(lead.issues("team_lifecycle")) is alive


@pytest.mark.parametrize(
    ("status", "found"), [("in_progress", True), ("completed", False), ("deleted", False)]
)
def test_an_update_of_a_missing_task(lead, status, found):
    lead.teammate("ann")
    lead.call("TaskUpdate", "Task not found", taskId="8", status=status)
    assert bool(lead.issues("team_lifecycle")) is found


@pytest.mark.parametrize("released", [True, False])
def test_two_teammates_on_one_task(lead, pair, released):
    ann, bo = pair
    update(lead, owner="ann", status="in_progress")
    update(ann, status="in_progress")
    if released:
        update(ann, status="pending")
    line = update(bo, owner="bo", status="in_progress")
    ann.read("a.py")
    assert [cited(issue, bo) for issue in lead.issues("duplicate_work")] == [{line}] * (
        not released
    )


@pytest.mark.parametrize("reopened", [True, False])
def test_a_finished_task_is_taken_up_again(lead, pair, reopened):
    ann, bo = pair
    update(ann, status="completed")
    if reopened:
        lead.hear("ann", "Task 1 is done.")
        update(lead, status="in_progress")
    update(bo, status="in_progress")
    assert bool(lead.issues("team_lifecycle")) is not reopened


@pytest.mark.parametrize("redoes", [True, False])
def test_an_assignment_that_arrives_after_the_work(lead, pair, redoes):
    ann, _ = pair
    update(ann, status="completed")
    ann.hear("team-lead", type="task_assignment", taskId="1")
    ann.write("a.py", "again") if redoes else ann.say("That one is done already.")
    assert bool(lead.issues("team_lifecycle")) is redoes
