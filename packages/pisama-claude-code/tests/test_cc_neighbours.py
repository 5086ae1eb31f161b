"""Two sessions in one folder."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pisama import analyze_many
from support.transcripts import CWD, STALE, Log, cited, session


@pytest.fixture
def first(tmp_path):
    return session(tmp_path)


def beside(first, name="other", prompt="Pull the latest main.", **common):
    log = Log(first.path.with_name(f"{name}.jsonl"), first.family, **common)
    log.user(prompt)
    return log


def shown(first, detectors=("shared_git_state", "write_conflict")):
    results = list(analyze_many(first.save().parent.parent, detectors=detectors))
    assert not [result.error for result in results if result.error]
    return [issue for result in results for issue in result.issues if issue.severity >= 40]


def stash_under(first, other):
    first.edit("cart.py", "total", "total - discount")
    line = other.bash("git stash && git pull", "Saved working directory") - 1
    first.edit("cart.py", "discount", "max(0, discount)", STALE)
    return line


@pytest.mark.parametrize("name", ["a-read-before", "z-read-after"])
def test_a_stash_of_the_other_sessions_edit(first, name):
    other = beside(first, name)
    line = stash_under(first, other)
    (issue,) = shown(first)
    assert (issue.type, issue.severity, cited(issue, other)) == ("shared_git_state", 70, {line})
    assert cited(issue, first) == {2, 5}


def test_the_id_is_the_same_in_either_order(first):
    other = beside(first)
    stash_under(first, other)
    files = [first.save(), other.path]
    ids = [[i.id for r in analyze_many(order) for i in r.issues] for order in (files, files[::-1])]
    assert ids[0] == ids[1] != []


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_session_that_waits_for_its_user_counts_if_it_misses_its_work(first, comes_back):
    other = beside(first)
    first.edit("cart.py", "total", "total - discount")
    first.say("Done.")
    other.bash("git stash", "Saved working directory")
    first.user("Go on.")
    first.edit("cart.py" if comes_back else "tax.py", "discount", "rebate", STALE)
    other.read("a.py")
    assert bool(shown(first)) is comes_back


@pytest.mark.parametrize(
    ("prompt", "command"), [("Stash it all.", "git stash"), ("Get main.", "git checkout main")]
)
def test_between_turns_a_person_may_move_the_tree(first, prompt, command):
    first.edit("cart.py", "total", "total - discount")
    first.say("Done.")
    beside(first, prompt=prompt).bash(command, "Saved working directory")
    first.user("Go on.")
    first.edit("cart.py", "discount", "rebate", STALE)
    assert not shown(first)


@pytest.mark.parametrize(
    ("seconds", "command", "found"),
    [(5, "echo new > app.py", True), (3600, "echo new > app.py", False), (5, "rm app.py", False)],
)
def test_sessions_take_turns_on_a_file(first, seconds, command, found):
    other = beside(first)
    first.edit("app.py", "import a", "import b")
    first.wait(seconds)
    other.bash(command)
    # A clash on another file has the two logs read together.
    other.edit("b.py", "one", "two")
    first.edit("b.py", "one", "three", STALE)
    first.read("b.py")
    assert bool(shown(first)) is found


@pytest.mark.parametrize(
    ("status", "found"), [(" M cart.py", True), (" cart.py | 2 +-", False), ("", False)]
)
def test_without_harm_git_must_show_that_the_tree_is_one(first, status, found):
    other = beside(first)
    first.edit("cart.py", "total", "total - discount")
    other.bash("git status --short", status)
    other.bash("git reset --hard")
    first.read("tax.py")
    assert bool(shown(first)) is found


def test_sessions_in_different_folders_never_clash(first):
    stash_under(first, beside(first, cwd=f"{CWD}-two"))
    assert not shown(first)


@pytest.mark.parametrize("asked", [True, False])
def test_an_edit_that_the_other_session_takes_back(first, asked):
    other = beside(first)
    first.edit("app.py", "import a", "import a\nimport b")
    if asked:
        other.user("Take that import out.")
    other.edit("app.py", "import a\nimport b", "import a")
    first.read("b.py")
    assert [issue.type for issue in shown(first)] == ["write_conflict"] * (not asked)


def test_a_fork_neither_clashes_with_its_origin_nor_repeats_its_issue(first):
    stash_under(first, beside(first))
    fork = Log(first.path.with_name("z-fork.jsonl"), first.family)
    fork.rows = [row | {"sessionId": "z-fork"} for row in first.rows]
    assert len(shown(first)) == 1


def test_only_the_chosen_detectors_run(first):
    stash_under(first, beside(first))
    assert not shown(first, detectors=["loop"])


@pytest.mark.slow
def test_the_command_reports_it_from_workers_and_can_silence_it(first, tmp_path):
    stash_under(first, beside(first))
    program = Path(sys.executable).with_name("pisama-cc")
    command = [program, "analyze", first.save().parent, "--json", "--workers", "2"]
    page = tmp_path / "report.html"
    done = subprocess.run([*command, "--html", page], capture_output=True, check=False)
    (result,) = [each for each in json.loads(done.stdout)["results"] if each["issues"]]
    assert (done.returncode, result["status"]) == (1, "issues")
    assert "ran git stash in the tree" in page.read_text()
    ignore = ["--ignore", result["issues"][0]["id"]]
    assert subprocess.run([*command, *ignore], capture_output=True, check=False).returncode == 0
