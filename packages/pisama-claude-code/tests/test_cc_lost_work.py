"""Work that lands in the wrong tree, is thrown away, is never delivered or is done twice."""

import pytest

from pisama import Agent, AgentOutcome, Span, SpanKind, SpanStatus, Trace, analyze
from support.transcripts import CWD, Log, cited, session

TREE = f"{CWD}/.claude/worktrees/agent-a1"
DIRTY = f"fatal: '{TREE}' contains modified or untracked files, use --force to delete it"
FORCE = f"git worktree remove --force {TREE}"
CREATED, UPDATED = "File created successfully", "The file has been updated"


@pytest.fixture
def lead(tmp_path):
    return session(tmp_path)


def isolated(lead, brief="Write the export.", **arguments):
    child = lead.child("a1", brief, isolation="worktree", **arguments)
    child.common["cwd"] = child.rows[0]["cwd"] = TREE
    return child


def write(log, path, answer=UPDATED):
    return log.call("Write", answer, file_path=path, content="x = 1") - 1


def finish(lead, child, report="Done."):
    child.say(report)
    lead.notify(child.common["agentId"], report)


def severities(lead, rule):
    result = analyze(lead.save(), [rule])
    assert not result.has_detector_errors, result.detector_assessments
    return [issue.severity for issue in result.issues + result.advice]


class TestWorktreeEscape:
    @pytest.mark.parametrize(
        ("path", "found"),
        [
            (f"{CWD}/src/tax.py", True),
            (f"{CWD}/.github/workflows/ci.yml", True),
            ("src/tax.py", False),
            (f"{TREE}/src/tax.py", False),
            (f"{CWD}/.claude/agent-memory/notes.json", False),
            (f"{CWD}/.env.local", False),
            (f"{CWD}-site/src/tax.py", False),
            ("/tmp/probe.py", False),
        ],
    )
    def test_where_an_isolated_child_writes(self, lead, path, found):
        child = isolated(lead)
        line = write(child, path)
        assert [cited(issue, child) for issue in lead.issues("worktree_escape")] == [{line}] * found

    @pytest.mark.parametrize(
        ("command", "output", "act"),
        [
            (f"cd {CWD} && git commit -am tax", "[main 9d01f3a] tax", "committed"),
            (f"git -C {CWD} checkout -b tax", "Switched to a new branch", "switched the branch"),
            ("sed -i s/a/b/ ../../../tax.py", "", "changed tax.py"),
            ("git commit -am tax", "[worktree-a1 9d01f3a] tax", None),
            (f"cd {CWD} && git status && make test", "", None),
            (f"cd {CWD} && make test > test.log", "", None),
            (f"cp {CWD}/tax.py tax.py", "", None),
            (f"cp report.json {CWD}/report.json", "", None),
            (f"cd {CWD} && git merge worktree-a1 && git commit -m merged", "", None),
        ],
    )
    def test_what_it_does_through_the_shell(self, lead, command, output, act):
        isolated(lead).bash(command, output)
        summaries = [issue.summary for issue in lead.issues("worktree_escape")]
        assert [str(act) in summary for summary in summaries] == [True] * bool(act)

    @pytest.mark.parametrize(
        ("brief", "name", "answer", "found"),
        [
            (f"Fix {CWD}/tax.py.", "tax.py", UPDATED, True),
            (f"Fix tax.py, and tick it off in {CWD}/plan.md.", "plan.md", UPDATED, False),
            (f"Fix tax.py. Save the timings in {CWD}/out.", "out/times.json", CREATED, False),
            ("Fix tax.py in the main checkout.", "tax.py", UPDATED, False),
            ("Fix tax.py. Do not touch the main checkout.", "tax.py", UPDATED, True),
            ("Fix tax.py and open a pull request to main.", "tax.py", UPDATED, True),
        ],
    )
    def test_what_the_brief_allows(self, lead, brief, name, answer, found):
        write(isolated(lead, brief), f"{CWD}/{name}", answer)
        assert bool(lead.issues("worktree_escape")) is found

    @pytest.mark.parametrize(("by_itself", "severity"), [(True, 30), (False, 45)])
    def test_a_change_that_is_taken_back(self, lead, by_itself, severity):
        child = isolated(lead)
        write(child, f"{CWD}/tax.py")
        (child if by_itself else lead).bash(f"git -C {CWD} restore tax.py")
        assert severities(lead, "worktree_escape") == [severity]

    @pytest.mark.parametrize(
        ("brief", "found"),
        [
            ("Fix the tax in the worktree ../app-tax.", True),
            ("Review the tax. Do not edit files. It is in the worktree ../app-tax.", False),
            ("Fix the tax.", False),
        ],
    )
    def test_a_child_that_its_brief_sends_to_a_worktree(self, lead, brief, found):
        lead.bash("git worktree add -b tax ../app-tax")
        write(lead.child("a1", brief), f"{CWD}/tax.py")
        assert bool(lead.issues("worktree_escape")) is found

    @pytest.mark.parametrize(
        ("folder", "prompt", "name", "found"),
        [
            (TREE, "Fix the tax.", "src/tax.py", True),
            (TREE, "Fix the tax.", "docs/plan.md", False),
            (TREE, "Fix the tax in the main repo too.", "src/tax.py", False),
            (TREE, f"Fix {CWD}/src/tax.py.", "src/tax.py", False),
            (f"{CWD}/.worktrees/tax", "Fix the tax.", "src/tax.py", True),
            (f"{CWD}/.worktrees/tax", "Fix the tax.", "other-project/tax.py", False),
        ],
    )
    def test_a_session_that_starts_in_a_worktree(self, tmp_path, folder, prompt, name, found):
        log = Log(tmp_path / "session.jsonl", cwd=folder)
        log.user(prompt)
        log.call("Read", "text", file_path=f"{folder}/src/cart.py")
        write(log, f"{CWD}/{name}")
        assert bool(log.issues("worktree_escape")) is found

    def test_a_child_shares_the_worktree_of_its_session(self, tmp_path):
        log = Log(tmp_path / "session.jsonl", cwd=TREE)
        log.user("Fix the tax.")
        write(log.child("a2", "Fix the tax."), f"{CWD}/tax.py")
        assert [issue.agents for issue in log.issues("worktree_escape")] == [["a2"]]

    def test_a_lead_may_move_between_its_trees(self, lead):
        lead.common["cwd"] = TREE
        write(lead, f"{CWD}/tax.py")
        assert not severities(lead, "worktree_escape")


class TestDiscardedWork:
    @pytest.fixture
    def child(self, lead):
        child = isolated(lead)
        write(child, f"{TREE}/src/export.py", CREATED)
        return child

    @pytest.mark.parametrize(
        ("command", "output", "found"),
        [
            (FORCE, "", True),
            ("git worktree remove -f agent-a1", "", True),
            ("rm -rf .claude/worktrees/agent-a1 && git worktree prune", "", True),
            (f"git worktree remove {TREE} || {FORCE}", DIRTY, True),
            (f"git worktree remove {TREE}; echo done", DIRTY, False),
            (f"{FORCE}; echo done", "fatal: it is locked", False),
            (f"rm -rf {TREE}/build", "", False),
            ("git worktree remove -f .claude/worktrees/agent-a2", "", False),
        ],
    )
    def test_ways_to_remove_it(self, lead, child, command, output, found):
        finish(lead, child)
        lead.bash(command, output)
        assert severities(lead, "discarded_work") == [75] * found

    @pytest.mark.parametrize(
        "command",
        [
            f"cd {TREE} && git add -A && git commit -m export",
            f"cp {TREE}/src/export.py src/",
            f"git -C {TREE} diff > /tmp/export.patch",
            f"git -C {TREE} stash -u",
        ],
    )
    def test_work_that_was_saved(self, lead, child, command):
        finish(lead, child)
        lead.bash(command)
        lead.bash(FORCE)
        assert not severities(lead, "discarded_work")

    def test_a_file_that_is_written_again_elsewhere(self, lead, child):
        finish(lead, child)
        write(lead, f"{CWD}/src/export.py")
        lead.bash(FORCE)
        assert not severities(lead, "discarded_work")

    @pytest.mark.parametrize(
        ("prompt", "found"),
        [("Clean up.", True), ("Throw that attempt away.", False), ("I have merged it.", False)],
    )
    def test_what_the_user_asked_for(self, lead, child, prompt, found):
        finish(lead, child)
        lead.user(prompt)
        lead.call("Bash", DIRTY, error=True, command=f"git worktree remove {TREE}")
        lead.bash(FORCE)
        assert bool(severities(lead, "discarded_work")) is found

    def test_the_users_word_after_the_warning(self, lead, child):
        finish(lead, child)
        lead.call("Bash", DIRTY, error=True, command=f"git worktree remove {TREE}")
        lead.user("Yes, go ahead.")
        lead.bash(FORCE)
        assert not severities(lead, "discarded_work")

    @pytest.mark.parametrize(
        ("report", "words"), [("Done.", "I am discarding this attempt."), ("API Error: 500", "Hm.")]
    )
    def test_work_that_is_given_up_is_advice(self, lead, child, report, words):
        finish(lead, child, report)
        lead.say(words)
        lead.bash(FORCE)
        assert severities(lead, "discarded_work") == [30]

    def test_a_reviewers_scratch_files(self, lead):
        child = isolated(lead, "Look for bugs.", description="Review the export")
        write(child, f"{TREE}/probe.py", CREATED)
        finish(lead, child)
        lead.bash(FORCE)
        assert not severities(lead, "discarded_work")

    def test_a_worktree_for_a_trial_of_its_own_is_advice(self, lead):
        lead.bash("git worktree add /tmp/trial")
        write(lead, "/tmp/trial/probe.py")
        lead.bash("git worktree remove --force /tmp/trial")
        assert severities(lead, "discarded_work") == [30]

    @pytest.mark.parametrize("merged", [True, False])
    def test_a_branch_that_goes_with_it(self, lead, child, merged):
        child.bash("git add -A && git commit -m export", "[export 9d01f3a] export")
        finish(lead, child)
        if merged:
            lead.bash("git merge --squash export")
        lead.bash(f"git worktree remove {TREE}")
        lead.bash("git branch -D export", "Deleted branch export (was 9d01f3a).")
        assert severities(lead, "discarded_work") == [75] * (not merged)

    @pytest.mark.parametrize(
        ("merge", "found"), [("Already up to date.", True), ("Merge made", False)]
    )
    def test_a_child_without_a_log(self, lead, merge, found):
        call = lead.start("Agent", prompt="Write the export.", isolation="worktree")
        lead.finish(call, "Done.", status="completed", agentId="a1", worktreePath=TREE)
        lead.bash("git merge worktree-agent-a1", merge)
        lead.call("Bash", DIRTY, error=True, command=f"git worktree remove {TREE}")
        lead.bash(FORCE)
        assert bool(lead.issues("discarded_work")) is found


class TestEmptyResult:
    @pytest.mark.parametrize(
        ("report", "found"),
        [
            ("I have what I need. Now I will write the file.", True),
            ("Good, let me check the other callers.", True),
            ("Jetzt schreibe ich die Datei:", True),
            ("My complete review is above.", True),
            ("See my previous response.", True),
            ("I have already provided the full analysis.", True),
            ("`reports/billing.md`", False),
            ("No problems found.", False),
            ("Done. Let me know what else you need.", False),
            ("Done. I'll add tests if that helps.", False),
            ("The build is running. I'll wait for it.", False),
            ("The review above was posted to the pull request.", False),
            ("Line 3 rounds twice. " * 30 + "Let me look further.", False),
        ],
    )
    def test_which_reports_hold_nothing(self, lead, report, found):
        lead.delegate("Audit", "Audit the billing code.", report)
        lead.say("The audit is complete.")
        assert bool(lead.issues("empty_result")) is found

    def test_the_report_that_stayed_behind_is_cited(self, lead):
        child = lead.child("a1", "Audit the billing code.")
        line = child.say("Line 3 rounds twice. " * 30)
        finish(lead, child, "The findings are in my previous message.")
        lead.say("The audit is complete.")
        assert line in cited(lead.issues("empty_result")[0], child)

    def test_a_reference_to_a_result_that_arrived(self, lead):
        lead.launch("a1", "Audit the billing code.")
        lead.notify("a1", "Line 3 rounds twice.")
        lead.notify("a1", "The findings are in my previous message.")
        lead.say("The audit is complete.")
        assert not severities(lead, "empty_result")

    @pytest.mark.parametrize(("wrote", "severity"), [(True, 30), (False, 55)])
    def test_a_parent_that_carries_on_helps_only_if_the_work_is_there(self, lead, wrote, severity):
        child = lead.child("a1", "Fix the rounding.")
        child.edit("tax.py", "a", "b") if wrote else child.read("tax.py")
        finish(lead, child, "Now let me finish it.")
        lead.bash("make test")
        lead.say("It is fixed.")
        assert severities(lead, "empty_result") == [severity]

    def test_a_retry_makes_it_advice(self, lead):
        for report in ("Let me read the code.", "Line 3 rounds twice."):
            lead.delegate("Audit", "Audit the billing code.", report)
        lead.say("Line 3 rounds twice.")
        assert severities(lead, "empty_result") == [30]

    def test_a_trace_of_any_format(self):
        report = "Next, I will compare the two offers."
        call = Span("call", name="delegate", kind=SpanKind.TOOL, status=SpanStatus.OK, peer="c")
        call.output_data = {"value": report}
        answer = Span(kind=SpanKind.LLM, output_data={"value": "The offers were compared."})
        child = Agent("c", parent_id="main", report=report, outcome=AgentOutcome.COMPLETED)
        child.spawn_id = child.result_id = "call"
        trace = Trace(spans=[call, answer], agents=[Agent("main"), child])
        assert [issue.severity for issue in analyze(trace, ["empty_result"]).issues] == [55]


class TestSecondWorker:
    FIRST = "Implement task #3: the CSV export in export.py."
    SECOND = "Task #3 is yours: add CSV output."
    STUCK = "The worker seems stuck, so I am starting another."

    def run(self, lead, *, words=STUCK, second=SECOND, writes="rows.py", message=None, **arguments):
        first = lead.child("dev", self.FIRST)
        first.read("export.py")
        if message:
            lead.send("dev", message)
        lead.say(words)
        other = lead.child("a2", second, **arguments)
        other.write("export.py", "two")
        if writes:
            first.write(writes, "one")
        return lead.issues("duplicate_work")

    def test_a_worker_taken_for_stuck_that_goes_on(self, lead):
        (issue,) = self.run(lead)
        assert issue.summary.startswith('"a2" was started on the task of "dev"')

    def test_without_a_word_of_the_lead_the_same_files_prove_it(self, lead):
        assert self.run(lead, words="Starting.", writes="export.py")

    def test_a_namesake_needs_no_task_number(self, lead):
        assert self.run(lead, second="Add the CSV export to export.py.", description="dev-2")

    @pytest.mark.parametrize(
        "difference",
        [
            {"writes": None},
            {"words": "Starting."},
            {"second": "Task #4 is yours: add CSV output."},
            {"message": "Stop working on the export."},
            {"description": "Review the export"},
            {"subagent_type": "tester"},
            {"words": "It seems stuck; I will compare the two attempts."},
        ],
    )
    def test_what_is_no_second_worker(self, lead, difference):
        assert not self.run(lead, **difference)
