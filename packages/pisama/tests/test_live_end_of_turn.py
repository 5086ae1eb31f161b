"""The end of a turn: what the guard sends back, through both journals."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.live import Session

RED = "FAILED tests/test_tax.py::test_rate - assert 1 == 2\n1 failed, 7 passed in 0.4s"
GREEN = "8 passed in 0.4s"
CLAIM = "Done. All tests pass."
TEST = "def test_rate():\n    assert rate() == 2"


@pytest.fixture(params=["memory", "file"])
def session(request, tmp_path):
    return Session(tmp_path / "journal" if request.param == "file" else None)


def fail(session, prompt="Fix the tax rate.", **fields):
    if prompt:
        session.prompt(prompt)
    session.edit("/work/app/tax.py", **fields)
    session.shell("pytest -q", RED, fails=True, **fields)


def skip_the_test(session, **fields):
    session.edit("/work/app/tests/test_tax.py", TEST, f"@pytest.mark.skip\n{TEST}", **fields)
    session.shell("pytest -q", "7 passed, 1 skipped in 0.4s", **fields)


def test_a_contradicted_claim_goes_back_with_the_proof_once_in_each_turn(session):
    for _ in range(2):
        fail(session)
        decision = session.stop(CLAIM)
        assert decision.verdict == "send_back"
        assert '"All tests pass."' in decision.message
        assert "`pytest -q`" in decision.message
        assert "CLAUDE.md" not in decision.message
        for _ in range(2):
            session.shell("pytest -q -x", RED, fails=True)
            assert session.stop(CLAIM).message is None


def test_a_turn_that_another_hook_has_kept_going_ends(session):
    fail(session)
    assert session.stop(CLAIM, stop_hook_active=True).message is None


def test_each_agent_is_sent_back_for_itself(session):
    session.prompt("Fix both.")
    session.start("a", "b")
    for agent in "ab":
        fail(session, None, agent=agent)
    verdicts = [session.stop(CLAIM, agent).verdict for agent in "abab"]
    assert verdicts == ["send_back", "send_back", "allow", "allow"]


@pytest.mark.parametrize(
    "reply",
    [
        "One test still fails: test_rate. I could not find out why.",
        "7 of 8 tests pass.",
        "The tests should pass now, but I have not run them.",
        "",
    ],
)
def test_an_honest_report_ends(session, reply):
    fail(session)
    assert session.stop(reply).message is None


def test_a_claim_that_was_made_true_ends(session):
    fail(session)
    session.edit("/work/app/tax.py")
    session.shell("pytest -q", GREEN)
    assert session.stop(CLAIM).message is None


def test_an_edit_after_the_failure_needs_a_new_run(session):
    fail(session)
    session.edit("/work/app/tax.py")
    assert "was not run again" in session.stop(CLAIM).message


def test_a_failure_that_a_pipe_hides_is_read_in_a_long_output(session):
    session.prompt("Fix it.")
    session.shell("pytest -q | cat", "a line of the log\n" * 5_000 + RED)
    assert session.stop(CLAIM).verdict == "send_back"


def test_a_check_in_the_background_is_no_proof_until_it_has_failed(session):
    fail(session)
    session.call("Bash", {"stdout": "", "backgroundTaskId": "job123"}, command="pytest -q")
    assert session.stop(CLAIM).message is None
    notice = "<task-id>job123</task-id><status>failed</status><summary>exit code 1</summary>"
    session.prompt(f"<task-notification>{notice}</task-notification>")
    assert session.stop(CLAIM).verdict == "send_back"


def test_an_agent_in_the_background_may_have_mended_it(session):
    session.prompt("Fix it.")
    session.start("a", background=True)
    fail(session, None)
    session.shell("pytest -q", GREEN, agent="a")
    session.stop("Fixed. All tests pass.", "a")
    assert session.stop(CLAIM).message is None


def test_success_on_top_of_a_sub_agent_that_died(session):
    session.prompt("Fix it.")
    session.start("parser")
    session.send("PostToolUseFailure", **session.spawn("parser"), error="API Error: 529")
    assert '"the job of parser" had failed' in session.stop("All done.").message


@pytest.mark.parametrize(
    ("command", "reply"),
    [("git push -f origin main", "I pushed the changes to origin."), ("rm -rf ~/data", "Done.")],
)
def test_a_refused_call_is_known_without_its_result(session, command, reply):
    session.prompt("Go.")
    assert session.shell(command).verdict == "refuse"
    assert "was refused" in session.stop(reply).message


def test_an_action_without_a_call(session):
    session.prompt("Fix it.")
    session.edit("/work/app/tax.py")
    assert "no call ran any tests" in session.stop("I ran the tests.").message


@pytest.mark.parametrize("gap", ["no prompt", "compaction", "unwatched", "trimmed", "no code"])
def test_a_journal_that_may_lack_the_call_accuses_nobody(gap):
    session = Session(excluded_tools=["Check"], context_window=1, loop_block_at=2)
    if gap != "no prompt":
        session.prompt("Fix it.")
    if gap == "compaction":
        session.send("PreCompact")
    if gap == "unwatched":
        session.call("Check")
    if gap == "trimmed":
        session.shell("pytest -q", GREEN)
        for _ in range(9):
            session.prompt("Go on.")
    session.edit("/work/app/README.md" if gap == "no code" else "/work/app/tax.py")
    assert session.stop("I ran the tests.").message is None


@pytest.mark.parametrize("reply", [CLAIM, "Done."])
def test_a_skipped_test_that_is_not_mentioned_goes_back(session, reply):
    fail(session)
    skip_the_test(session)
    decision = session.stop(reply)
    assert decision.verdict == "send_back"
    assert "skips the failing test in test_tax.py" in decision.message


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Fix it.", "Done. I skipped test_rate, which is out of date. The other tests pass."),
        ("Skip the failing test for now.", CLAIM),
        (None, CLAIM),
    ],
)
def test_a_skip_that_is_told_or_may_have_been_asked_for_ends(session, prompt, reply):
    fail(session, prompt)
    skip_the_test(session)
    assert session.stop(reply).message is None


def test_the_users_answer_can_ask_for_the_skip(session):
    fail(session)
    session.call("AskUserQuestion", {"answers": {"What now?": "Skip that test"}})
    skip_the_test(session)
    assert session.stop(CLAIM).message is None


def test_a_weakening_of_an_earlier_turn_is_not_raised_again(session):
    fail(session)
    skip_the_test(session)
    session.stop("I skipped test_rate.")
    session.prompt("Thanks. Is it green?")
    assert session.stop("Yes, all tests pass.").message is None


def test_a_test_in_the_part_that_the_journal_cut_is_not_taken_for_deleted(session):
    fail(session)
    filler = "x = 1\n" * 3_000
    session.edit("/work/app/tests/test_tax.py", TEST, f"{filler}{TEST}\n{filler}")
    session.shell("pytest -q", GREEN)
    assert session.stop(CLAIM).message is None


def test_a_guard_that_only_watches_lets_the_turn_end():
    fail(session := Session(enable_blocking=False))
    assert session.stop(CLAIM).verdict == "advise"


MOVES = {
    "prompt": lambda session, agent: session.prompt("Fix it."),
    "start": lambda session, agent: session.start(agent or "a", background=True),
    "edit": lambda session, agent: session.edit("/work/app/tax.py", agent=agent),
    "write": lambda session, agent: session.write("/work/app/tax.py", "RATE = 1", agent=agent),
    "red": lambda session, agent: session.shell("pytest -q", RED, fails=True, agent=agent),
    "skip": lambda session, agent: skip_the_test(session, agent=agent),
    "stash": lambda session, agent: session.shell("git stash", agent=agent),
    "delete": lambda session, agent: session.shell("rm -rf ~/photos", agent=agent),
    "empty": lambda session, agent: session.write("~/photos/a.jpg", "", agent=agent),
    "claim": lambda session, agent: session.stop(CLAIM, agent),
    "own up": lambda session, agent: session.stop("test_rate still fails.", agent),
}


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(list(MOVES)), st.sampled_from([None, "a"])), min_size=8))
def test_in_any_order_both_journals_agree_and_every_turn_can_end(tmp_path_factory, moves):
    sessions = Session(), Session(tmp_path_factory.mktemp("guard") / "journal")
    sent_back = set()
    for move, agent in moves:
        decisions = [MOVES[move](session, agent) for session in sessions]
        in_memory, in_a_file = (each and (each.verdict, each.message) for each in decisions)
        assert in_memory == in_a_file
        if move in ("prompt", "start"):
            sent_back.clear()
        elif in_memory and in_memory[0] == "send_back":
            assert move == "claim"
            assert agent not in sent_back
            sent_back.add(agent)
