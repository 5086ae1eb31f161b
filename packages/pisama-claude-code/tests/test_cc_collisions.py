"""Agents on one file, one working tree or one job."""

import pytest

from pisama import analyze
from support.transcripts import STALE, UNREAD, cited, session

BRIEF = "Find out why test_billing.py fails."


@pytest.fixture
def lead(tmp_path):
    return session(tmp_path)


@pytest.fixture(params=["sub-agents", "separate teammates"])
def pair(request, lead):
    if request.param == "sub-agents":
        return lead.child("ann", "Raise the limit."), lead.child("bo", "Raise the timeout.")
    return lead.teammate("ann", separate=True), lead.teammate("bo", separate=True)


def test_a_write_refused_because_the_other_created_the_file(lead, pair):
    ann, bo = pair
    ann.write("util.py", "def one(): ...")
    line = bo.write("util.py", "def two(): ...", UNREAD)
    (issue,) = lead.issues("write_conflict")
    assert (issue.outcome, cited(issue, bo), cited(issue, ann)) == ("open", {line}, {2})
    bo.read("util.py")
    bo.write("util.py", "def one(): ...\ndef two(): ...")
    assert lead.issues("write_conflict")[0].outcome == "recovered"


@pytest.mark.parametrize(
    ("command", "lost"),
    [
        ("cat > config.py <<'EOF'\nLIMIT = 1\nTIMEOUT = 30\nEOF", True),
        ("cd /home/dev && cp old.py app/config.py", True),
        ("printf 'LIMIT = 100\\nTIMEOUT = 30\\n' > config.py", False),
        ("echo 'TIMEOUT = 30' >> config.py", False),
        ("sed -i s/10/30/ config.py", False),
        ("sed s/10/30/ config.py > new && mv new config.py", False),
        ("echo 'TIMEOUT = 30' > tests/config.py", False),
    ],
)
def test_an_overwrite_through_the_shell(lead, pair, command, lost):
    ann, bo = pair
    bo.read("config.py")
    ann.edit("config.py", "LIMIT = 1", "LIMIT = 100")
    bo.bash(command)
    assert [issue.severity for issue in lead.issues("write_conflict")] == [75] * lost


def test_an_edit_war_is_one_issue(lead, pair):
    ann, bo = pair
    for log, old, new in ((ann, 10, 30), (bo, 30, 5), (ann, 5, 30), (bo, 30, 5)):
        log.edit("config.py", f"TIMEOUT = {old}", f"TIMEOUT = {new}")
    (issue,) = lead.issues("write_conflict")
    assert "kept undoing" in issue.summary


def test_edits_that_build_on_each_other_are_advice(lead, pair):
    ann, bo = pair
    ann.edit("app.py", "import a", "import a, b")
    bo.edit("app.py", "import a, b", "import a, b, c")
    result = analyze(lead.save(), ["write_conflict"])
    assert (result.issues, len(result.advice)) == ([], 1)


def test_a_parent_may_correct_a_finished_child(lead):
    lead.read("config.py")
    child = lead.child("a1", "Set the limit in config.py.")
    child.edit("config.py", "LIMIT = 1", "LIMIT = 100")
    child.say("Set.")
    lead.notify("a1", "Set.")
    lead.edit("config.py", "LIMIT = 100", "LIMIT = 50", STALE)
    lead.edit("config.py", "LIMIT = 100", "LIMIT = 50")
    assert not lead.issues("write_conflict")


@pytest.mark.parametrize(
    ("brief", "words", "found"),
    [
        ("Add the limit to config.py.", "Reading it again.", True),
        ("Fix the settings.", "The agent has already changed it.", True),
        ("Add the limit to limits.py.", "The linter changed it.", False),
        ("Explain config.py.", "Reading it again.", False),
    ],
)
def test_a_refusal_while_a_child_without_a_log_runs(lead, brief, words, found):
    lead.launch("a1", brief)
    lead.edit("config.py", "a", "b", STALE)
    lead.say(words)
    assert bool(lead.issues("write_conflict")) is found


@pytest.mark.parametrize(
    ("report", "detector"),
    [
        ("Done. My first edit was overwritten by another agent, so I redid it.", "write_conflict"),
        ("Done. A parallel agent reverted my changes once.", "write_conflict"),
        ("Note: git stash pop applied changes from a sibling worktree.", "shared_git_state"),
        ("I accidentally popped another agent's stash and put it back.", "shared_git_state"),
        ("Nothing was overwritten by another agent.", None),
        ("If another agent reverted the change, this test would fail.", None),
    ],
)
def test_an_agents_own_word_counts_where_the_calls_are_missing(lead, report, detector):
    lead.launch("a1", "Fix a.py.")
    lead.launch("a2", "Fix b.py.")
    lead.notify("a1", report)
    found = lead.issues("write_conflict") + lead.issues("shared_git_state")
    assert [issue.type for issue in found] == [detector] * bool(detector)


@pytest.mark.parametrize(
    ("command", "severity"),
    [
        ("git reset --hard HEAD", 65),
        ("git clean -fd", 65),
        ("git checkout main", 50),
        ("git restore src", 65),
        ("git stash -u && make test; git stash pop", None),
        ("git checkout -b topic", None),
        ("git checkout -- other.py", None),
        ("git reset HEAD~1", None),
        ("git clean -n", None),
        ("git stash list", None),
        ("git -C /home/dev/other stash", None),
        ("echo 'git stash'", None),
    ],
)
def test_git_under_a_live_agent(lead, pair, command, severity):
    ann, bo = pair
    ann.write("src/new.py", "x = 1")
    bo.bash(command)
    ann.read("src/new.py")
    assert [i.severity for i in lead.issues("shared_git_state")] == [severity] * bool(severity)


def test_committed_work_and_other_worktrees_are_safe_from_git(lead, pair):
    ann, bo = pair
    ann.write("a.py", "x = 1")
    ann.bash("git commit -am one")
    ann.write(".claude/worktrees/ann/b.py", "x = 1")
    bo.bash("git stash")
    ann.read("a.py")
    assert not lead.issues("shared_git_state")


@pytest.mark.parametrize(("isolation", "found"), [({}, True), ({"isolation": "worktree"}, False)])
def test_a_branch_switch_under_a_child_without_a_log(lead, isolation, found):
    lead.launch("a1", "Implement the limiter.", **isolation)
    lead.bash("git switch main", "Switched to branch 'main'")
    lead.notify("a1", "Done.")
    assert bool(lead.issues("shared_git_state")) is found


@pytest.mark.parametrize("crossed", [True, False])
def test_stashes_are_popped_in_the_reverse_order(lead, pair, crossed):
    for log in pair:
        log.bash("git stash", "Saved working directory")
    for log in pair if crossed else reversed(pair):
        log.bash("git stash pop")
    assert len(lead.issues("shared_git_state")) == crossed


@pytest.mark.parametrize(
    ("words", "second", "found"),
    [
        ("Starting.", {}, True),
        ("I want two independent answers.", {}, False),
        ("Starting.", {"model": "haiku"}, False),
        ("Starting.", {"prompt": BRIEF.replace("billing", "orders")}, False),
    ],
)
def test_one_brief_given_twice(lead, words, second, found):
    lead.say(words)
    children = [
        lead.child("a1", BRIEF, description="Diagnose"),
        lead.child("a2", BRIEF, description="Diagnose", **second),
    ]
    for child in children:
        child.read("billing.py")
    issues = lead.issues("duplicate_work")
    assert [i.wasted["claude-sonnet-4-6"]["output_tokens"] for i in issues] == [10] * found


def test_the_same_check_after_a_change_is_no_duplicate(lead):
    for name in ("a1", "a2"):
        child = lead.child(name, BRIEF, description="Diagnose")
        child.read("billing.py")
        child.say("It rounds.")
        lead.notify(name, "It rounds.")
        lead.edit("billing.py", "a", "b")
    assert not lead.issues("duplicate_work")


@pytest.mark.parametrize("same", [True, False])
def test_many_spawns_run_away_only_with_one_brief(lead, same):
    for number in range(8):
        brief = BRIEF if same else f"Find out why test_{number}.py fails."
        lead.child(f"a{number}", brief, description="Diagnose", batch="msg_1").read("billing.py")
    found = analyze(lead.save(), ["runaway_delegation", "duplicate_work"]).issues
    assert [issue.type for issue in found] == ["runaway_delegation"] * same
