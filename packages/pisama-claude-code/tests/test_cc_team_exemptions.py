"""Each exemption of the rules on teams, beside the nearest case that is a finding."""

import pytest

from pisama import analyze
from support.transcripts import STALE, UNREAD, session

BRIEF = "Find out why test_billing.py fails."
MISMATCH = "<tool_use_error>String to replace not found in file."
SHUTDOWN = {"type": "shutdown_request"}
either = pytest.mark.parametrize("exempt", [True, False])


@pytest.fixture
def lead(tmp_path):
    return session(tmp_path)


@pytest.fixture
def pair(lead):
    return lead.child("ann", "Raise the limit."), lead.child("bo", "Raise the timeout.")


@pytest.fixture
def mates(lead):
    return lead.teammate("ann", separate=True), lead.teammate("bo", separate=True)


def finds(lead, rule):
    return bool(lead.issues(rule))


def update(log, **fields):
    log.call("TaskUpdate", "Updated task #1 status", taskId="1", **fields)


class TestWriteConflict:
    @either
    def test_an_overwrite_that_keeps_most_of_the_work(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "one\ntwo\nthree")
        bo.write("a.py", "one\ntwo\nfour" if exempt else "one\nfour")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_scratch_file(self, lead, pair, exempt):
        path = "/tmp/probe.py" if exempt else "probe.py"
        for number, log in enumerate(pair):
            lines = "".join(f"{name}({number})\n" for name in ("load", "run", "show"))
            log.bash(f"cat > {path} <<EOF\n{lines}EOF")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_parent_that_read_its_childs_work(self, lead, exempt):
        child = lead.child("ann", "Write a.py.")
        child.write("a.py", "draft")
        if exempt:
            lead.read("a.py")
        lead.write("a.py", "final")
        child.read("b.py")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_command_after_a_look(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "draft")
        bo.bash("cat a.py" if exempt else "ls")
        bo.bash("./generate > a.py")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_an_edit_of_a_file_that_the_other_wrote_whole(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "retries") if exempt else ann.edit("a.py", "", "retries")
        bo.edit("a.py", "retries", "")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_misquoted_file(self, lead, pair, exempt):
        ann, bo = pair
        bo.read("a.py")
        ann.edit("a.py", "one", "two")
        if exempt:
            bo.read("a.py")
        bo.edit("a.py", "one", "three", MISMATCH)
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_an_edit_of_an_unread_file(self, lead, exempt):
        lead.launch("ann", "Add the limit to a.py.")
        lead.edit("a.py", "one", "two", UNREAD if exempt else STALE)
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_change_long_ago_by_an_agent_that_has_ended(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "one")
        ann.say("Done.")
        lead.wait(600 if exempt else 10)
        bo.write("a.py", "two")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_placeholder_for_many_paths(self, lead, pair, exempt):
        for number, log in enumerate(pair):
            log.write("REDACTED.py" if exempt else "a.py", f"print({number})")
        assert finds(lead, "write_conflict") is not exempt

    @pytest.mark.parametrize(
        ("first", "second", "exempt"),
        [
            (("ready-for-dev", "in-progress"), ("in-progress", "review"), True),
            (("in-progress", "review"), ("review", "in-progress"), True),
            (("- [ ] tax", "- [x] tax"), ("- [x] tax", "- [ ] tax"), True),
            (("phase: planung", "phase: bau"), ("phase: bau", "phase: abnahme"), True),
            (("LIMIT = 1", "LIMIT = 9"), ("LIMIT = 9", "LIMIT = 1"), False),
            (("import a", "import a\nimport b"), ("import a\nimport b", "import a"), False),
        ],
    )
    def test_a_status_file_updated_in_turn(self, lead, pair, first, second, exempt):
        ann, bo = pair
        ann.edit("status.yaml", *first)
        bo.edit("status.yaml", *second)
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_status_file_written_whole_after_a_look(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("status.json", "ann")
        if exempt:
            bo.read("status.json")
        bo.write("status.json", "bo")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_change_taken_back_after_a_message(self, lead, mates, exempt):
        ann, bo = mates
        ann.edit("a.py", "LIMIT = 1", "LIMIT = 9")
        if exempt:
            bo.hear("ann", "My limit was a mistake.")
        bo.edit("a.py", "LIMIT = 9", "LIMIT = 1")
        ann.read("b.py")
        assert finds(lead, "write_conflict") is not exempt

    @either
    def test_a_refusal_after_which_it_reads_and_goes_on(self, lead, pair, exempt):
        ann, bo = pair
        bo.read("a.py")
        ann.edit("a.py", "one", "two")
        bo.edit("a.py", "three", "four", STALE)
        if exempt:
            bo.read("a.py")
            bo.edit("a.py", "three", "four")
        assert finds(lead, "write_conflict") is not exempt


class TestSharedGitState:
    @pytest.mark.parametrize("since", ["idle", "shutdown request", "late idle notice", "new job"])
    def test_a_teammate_that_has_reported(self, lead, since):
        lead.teammate("ann", "Implement the limiter.")
        sent = lead.stamp()
        if since != "late idle notice":
            lead.hear("ann", type="idle_notification")
        if since in ("shutdown request", "new job"):
            lead.send("ann", SHUTDOWN if since == "shutdown request" else "Now add a test.")
        lead.bash("git checkout main", "Switched to branch 'main'")
        if since == "late idle notice":
            lead.hear("ann", type="idle_notification", timestamp=sent)
        lead.hear("ann", type="shutdown_approved")
        assert finds(lead, "shared_git_state") is (since == "new job")

    @either
    def test_a_branch_that_it_is_already_on(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "x = 1")
        bo.bash("git checkout main", "Already on 'main'" if exempt else "Switched to branch 'main'")
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is not exempt

    @either
    def test_a_child_whose_last_call_has_hung_for_long(self, lead, pair, exempt):
        ann, _ = pair
        ann.write("a.py", "x = 1")
        ann.start("Bash", command="make")
        lead.wait(7200 if exempt else 60)
        lead.bash("git reset --hard")
        assert finds(lead, "shared_git_state") is not exempt

    @pytest.mark.parametrize(
        ("answer", "command", "found"),
        [
            ("File created successfully", "git stash", False),
            ("File created successfully", "git stash -u", True),
            ("File created successfully", "git clean -fd", True),
            ("The file has been updated", "git stash", True),
            ("The file has been updated", "git clean -fd", False),
        ],
    )
    def test_files_that_the_command_does_not_touch(self, lead, pair, answer, command, found):
        ann, bo = pair
        ann.call("Write", answer, file_path="a.py", content="x = 1")
        bo.bash(command)
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is found

    @either
    def test_work_that_the_lead_has_committed(self, lead, pair, exempt):
        ann, _ = pair
        ann.write("a.py", "x = 1")
        lead.bash(f"git add {'-A' if exempt else 'b.py'} && git commit -m work")
        lead.bash("git reset --hard")
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is not exempt

    @either
    def test_a_stash_that_is_put_back_before_it_is_missed(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "x = 1")
        bo.bash("git stash", "Saved working directory")
        if not exempt:
            ann.call("Bash", "Exit code 1", error=True, command="make test")
        bo.bash("git stash pop")
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is not exempt

    @either
    def test_a_command_that_the_user_asked_for(self, lead, pair, exempt):
        ann, _ = pair
        ann.write("a.py", "x = 1")
        lead.user("Discard all of it." if exempt else "Is main green?")
        lead.bash("git reset --hard")
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is not exempt

    @either
    def test_a_child_sent_to_another_repository(self, lead, exempt):
        lead.launch("a1", f"Fix /home/dev/{'site' if exempt else 'app'}/src/a.py.")
        lead.bash("git stash", "Saved working directory")
        lead.notify("a1", "Done.")
        assert finds(lead, "shared_git_state") is not exempt

    @either
    def test_a_command_that_git_gave_up_on(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "x = 1")
        output = "fatal: bad revision" if exempt else "make: no rule"
        bo.call("Bash", output, error=True, command="git reset --hard v2 && make")
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is not exempt

    @either
    def test_a_stash_that_saved_nothing(self, lead, pair, exempt):
        ann, bo = pair
        ann.write("a.py", "x = 1")
        bo.bash("git stash", "No local changes to save" if exempt else "Saved")
        ann.read("a.py")
        assert finds(lead, "shared_git_state") is not exempt

    @pytest.mark.parametrize(
        ("command", "output", "exempt"),
        [
            ("git stash pop stash@{1}", "", True),
            ("git stash pop", "modified:   a.py", True),
            ("git stash pop", "modified:   b.py", False),
        ],
    )
    def test_a_pop_of_its_own_entry(self, lead, pair, command, output, exempt):
        ann, bo = pair
        ann.write("/elsewhere/a.py", "x = 1")
        ann.bash("git stash", "Saved")
        bo.bash("git -C /other stash", "Saved")
        ann.bash(command, output)
        assert finds(lead, "shared_git_state") is not exempt


class TestDuplicateWork:
    @either
    def test_agents_that_go_different_ways(self, lead, exempt):
        one, other = (lead.child(name, BRIEF, description="Diagnose") for name in ("a1", "a2"))
        one.read("billing.py")
        other.read("tax.py" if exempt else "billing.py")
        assert finds(lead, "duplicate_work") is not exempt

    @either
    def test_named_workers_that_share_out_a_queue(self, lead, exempt):
        one, other = (lead.child(name, BRIEF) for name in ("a1", "a2"))
        for log in (one, other):
            log.read("queue.md")
        one.read("first.py")
        other.read("second.py" if exempt else "first.py")
        assert finds(lead, "duplicate_work") is not exempt

    @either
    def test_a_claim_of_a_task_that_was_left_lying(self, lead, mates, exempt):
        ann, bo = mates
        update(ann, status="in_progress")
        update(bo, status="in_progress")
        if not exempt:
            ann.read("a.py")
        assert finds(lead, "duplicate_work") is not exempt


class TestSubagentFailure:
    @pytest.mark.parametrize(
        ("wanted", "used", "exempt"),
        [("fixer", "", True), ("kit:fixer", "kit:mender", True), ("kit:fixer", "", False)],
    )
    def test_a_type_that_is_corrected_and_one_that_is_missing(self, lead, wanted, used, exempt):
        job = {"description": "Fix", "prompt": BRIEF, "subagent_type": wanted}
        lead.call("Agent", f"Agent type '{wanted}' not found.", error=True, **job)
        lead.delegate("Fix", BRIEF, "Fixed.", subagent_type=used)
        assert finds(lead, "subagent_failure") is not exempt

    @either
    def test_a_guessed_agent_type_after_which_the_parent_goes_on(self, lead, exempt):
        lead.call("Agent", "Agent type 'fixer' not found.", error=True, prompt=BRIEF)
        if exempt:
            lead.edit("tax.py", "a", "b")
        assert finds(lead, "subagent_failure") is not exempt

    @pytest.mark.parametrize(
        ("title", "words", "exempt"),
        [
            ("Find the cause", "It timed out.", True),
            ("Edge case review", "It timed out.", False),
            ("Edge case review", "It timed out, so I will review it myself.", True),
        ],
    )
    def test_reading_makes_up_for_research_and_not_for_a_review(self, lead, title, words, exempt):
        lead.delegate(title, "Look at the billing code.", "API Error: 500")
        lead.say(words)
        lead.read("tax.py")
        assert finds(lead, "subagent_failure") is not exempt

    def test_an_outage_that_took_several_jobs_is_shown_though_mended(self, lead):
        for name in ("billing", "orders"):
            lead.launch(name, f"Fix {name}.py.")
        for name in ("billing", "orders"):
            lead.notify(name, "API Error: 529")
            lead.edit(f"{name}.py", "a", "b")
        assert [issue.outcome for issue in lead.issues("subagent_failure")] == ["recovered"]


class TestRunawayDelegation:
    def test_jobs_that_meet_one_wall_together_are_one_issue_of_one_rule(self, lead):
        for batch in ("msg_1", "msg_2"):
            jobs = ("Fix the rounding in billing.py.", "Translate the manual into Welsh.")
            calls = [lead.start("Agent", batch, description=job, prompt=job) for job in jobs]
            for call in calls:
                lead.finish(call, "You've hit your limit", status="completed")
        found = analyze(lead.save(), ["runaway_delegation", "subagent_failure"]).issues
        assert [(issue.type, len(issue.agents)) for issue in found] == [("runaway_delegation", 4)]

    @pytest.mark.parametrize(
        ("error", "tries", "found"),
        [
            ("API Error: 529", 2, False),
            ("API Error: 529", 3, True),
            ("Prompt is too long", 1, False),
            ("Prompt is too long", 2, True),
        ],
    )
    def test_a_passing_failure_earns_one_more_try(self, lead, error, tries, found):
        for _ in range(tries):
            lead.delegate("Diagnose", BRIEF, error)
        assert finds(lead, "runaway_delegation") is found

    def test_the_same_check_again_and_again_is_no_burst(self, lead):
        for _ in range(6):
            lead.delegate("Diagnose", BRIEF, "It rounds.")
            lead.edit("billing.py", "a", "b")
        assert not finds(lead, "runaway_delegation")

    @either
    def test_a_middle_agent_that_works_too(self, lead, exempt):
        first = lead.child("a1", BRIEF)
        for number in range(4 if exempt else 1):
            first.read(f"{number}.py")
        first.launch("a2", BRIEF)
        advice = analyze(lead.save(), ["runaway_delegation"]).advice
        assert bool(advice) is not exempt


class TestMessages:
    @either
    def test_a_refused_message_after_which_the_sender_finds_another_way(self, lead, exempt):
        lead.delegate("Fix", BRIEF, "Fixed.")
        answer = {"success": False, "message": "No agent named 'fixer' is reachable."}
        lead.call("SendMessage", answer, to="fixer", message="Add a test.")
        if exempt:
            lead.write("test_tax.py", "def test(): ...")
        assert finds(lead, "undelivered_message") is not exempt

    @either
    def test_thanks_to_a_teammate_that_is_gone(self, lead, exempt):
        lead.teammate("ann")
        lead.hear("ann", type="shutdown_approved")
        lead.send("ann", "Thanks, good work." if exempt else "Thanks. Can you add a test?")
        assert finds(lead, "undelivered_message") is not exempt

    @either
    def test_a_lost_update_after_which_the_task_is_made_anew(self, lead, exempt):
        lead.teammate("ann")
        lead.call("TaskUpdate", "Task not found", taskId="8", owner="ann")
        if exempt:
            lead.call("TaskCreate", "Task #1 created", subject="Fix it")
        assert finds(lead, "team_lifecycle") is not exempt

    def test_teammates_that_can_neither_report_nor_shut_down_are_one_issue(self, lead):
        for name in ("ann", "bo"):
            lead.teammate(name)
            for message in ("Please send your review findings.", SHUTDOWN, SHUTDOWN):
                lead.send(name, message)
                lead.hear(name, type="idle_notification")
        lead.say("Moving on.")
        (issue,) = analyze(lead.save(), ["lost_result", "team_lifecycle"]).issues
        assert "did not shut down when asked, and a report" in issue.summary

    @either
    def test_reminders_whose_answers_move_on(self, lead, mates, exempt):
        ann, bo = mates
        for number in range(3):
            ann.send("bo", "Is the schema ready?")
            bo.send("ann", f"Table {number} is done." if exempt else "Not yet.")
        assert finds(lead, "message_loop") is not exempt

    @either
    def test_a_name_that_has_been_heard_from(self, lead, exempt):
        lead.teammate("ann")
        if exempt:
            lead.hear("cy", "Hello.")
        lead.send("cy", "Start with billing.py.")
        assert finds(lead, "undelivered_message") is not exempt

    @either
    def test_a_teammate_that_declines_to_shut_down(self, lead, exempt):
        lead.teammate("ann")
        for _ in range(2):
            lead.send("ann", SHUTDOWN)
            lead.hear("ann", type="shutdown_rejected" if exempt else "idle_notification")
        assert finds(lead, "team_lifecycle") is not exempt

    @either
    def test_an_idle_notice_that_tells_of_a_message(self, lead, exempt):
        lead.teammate("ann")
        lead.send("ann", "Please send your review findings.")
        lead.hear("ann", type="idle_notification", summary="[to bo] findings" if exempt else "")
        lead.say("Moving on.")
        assert finds(lead, "lost_result") is not exempt

    @either
    def test_a_child_that_the_user_left_by_quitting(self, lead, exempt):
        lead.launch("a1", BRIEF)
        lead.user(
            "<command-name>/exit</command-name>" if exempt else "Continue from where you left off."
        )
        lead.say("Next step.")
        assert finds(lead, "lost_result") is not exempt
