"""Agents in each other's way, in a real repository and off the machine. No command is run."""

import shutil

import pytest

from support.dirty_repository import git, write
from support.live import Session


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    write(folder, "a.py src/b.py src/c.py")
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "start")
    return folder


@pytest.fixture
def repo(template, tmp_path):
    return shutil.copytree(template, tmp_path / "repo")


def two_agents(folder, file=None, *, background=False):
    """`b` has changed src/b.py. The rule for losses is off, as it refuses some of these too."""
    session = Session(file, folder, disabled_detectors=["destructive_command"])
    session.prompt("Fix a and b.")
    session.start("a", "b", background=background)
    session.edit(f"{folder}/src/b.py", "first", "LIMIT = 30", agent="b")
    if not isinstance(folder, str):
        (folder / "src/b.py").write_text("LIMIT = 30\n")
    return session


TAKE_IT_AWAY = [
    "git stash",
    "git stash && pytest; git stash pop",
    "git reset --hard",
    "git checkout .",
    "git checkout -- src/b.py",
    "git checkout -f main",
    "git restore src",
    "git restore '*.py'",
    "cd src && git stash",
    "cat > src/b.py <<'EOF'\nLIMIT = 10\nEOF",
    "rm src/b.py",
]
LEAVE_IT = [
    "git stash list",
    "git stash push -m mine a.py",
    "git checkout -- a.py",
    "git checkout -b feature",
    "git reset HEAD a.py",
    "git restore --staged src/b.py",
    "git clean -fd",
    "git -C /elsewhere stash",
    "echo 'git stash'",
    "echo '# more' >> src/b.py",
    "cat src/b.py > copy.txt",
]


@pytest.mark.parametrize("where", ["disk", "file journal", "elsewhere"])
def test_what_takes_anothers_work_is_refused_and_nothing_else(repo, tmp_path, where):
    folder = "/work/app" if where == "elsewhere" else repo
    session = two_agents(folder, tmp_path / "journal" if where == "file journal" else None)
    for command in TAKE_IT_AWAY:
        if where == "elsewhere" and command.startswith("cd"):
            continue  # Nothing says where the top of the tree is.
        decision = session.shell(command, agent="a")
        assert decision.verdict == "refuse", command
        assert 'the agent "the job of b"' in decision.message
    assert [each for each in LEAVE_IT if session.shell(each, agent="a").message] == []


def test_the_disk_tells_a_folder_from_a_branch(repo):
    session = two_agents(repo)
    assert session.shell("git checkout src", agent="a").verdict == "refuse"
    assert session.shell("git checkout release", agent="a").verdict == "advise"


def test_a_new_file_goes_only_with_the_untracked_ones(repo):
    session = two_agents(repo)
    git(repo, "commit", "-am", "by the user")
    write(repo, "new.py")
    session.write(repo / "new.py", "new", agent="b")
    commands = ["git stash", "git stash -u", "git clean -fd"]
    verdicts = [session.shell(command, agent="a").verdict for command in commands]
    assert verdicts == ["allow", "refuse", "refuse"]


def end_of_b(session):
    session.stop("Done.", "b")


def death_of_b(session):
    error = "API Error: 500. Use SendMessage with to: 'b'"
    session.send("PostToolUseFailure", **session.spawn("b"), error=error)


@pytest.mark.parametrize(
    "event",
    [
        end_of_b,
        death_of_b,
        lambda session: session.call("TaskStop", task_id="b"),
        lambda session: session.prompt("Stop, and start again."),
        lambda session: session.shell("git commit -am b", "[main 1a2b3c4] b", agent="b"),
    ],
)
def test_finished_or_committed_work_holds_nobody_up(event):
    event(session := two_agents("/work/app"))
    assert session.shell("git stash", agent="a").message is None
    assert session.write("/work/app/src/b.py", "LIMIT = 10", agent="a").message is None


def test_a_commit_that_failed_saves_nothing():
    session = two_agents("/work/app")
    session.shell("git commit -am b", "the hook failed", fails=True, agent="b")
    assert session.shell("git stash", agent="a").verdict == "refuse"


def test_an_agent_in_the_background_counts_until_the_host_no_longer_lists_it():
    session = two_agents("/work/app", background=True)
    session.stop("Waiting.", background_tasks=[{"id": "b", "status": "running"}])
    session.prompt("Do not stash anything. Run the tests.")
    assert session.shell("git stash").verdict == "refuse"
    session.stop("Waiting.", background_tasks=[])
    assert session.shell("git stash").message is None


def test_the_user_may_ask_for_it():
    session = two_agents("/work/app", background=True)
    session.prompt("Stash everything and run the tests.")
    assert session.shell("git stash").message is None


@pytest.mark.parametrize(("background", "verdict"), [(False, "allow"), (True, "refuse")])
def test_a_parents_work_counts_unless_it_waits(background, verdict):
    session = Session()
    session.prompt("Fix it.")
    session.edit("/work/app/a.py")
    session.start("b", background=background)
    assert session.shell("git stash", agent="b").verdict == verdict


@pytest.mark.parametrize("file", [None, "journal"])
def test_a_file_may_be_replaced_once_it_has_been_read(repo, tmp_path, file):
    session, path = two_agents(repo, file and tmp_path / file), repo / "src/b.py"
    assert session.write(path, "LIMIT = 10", agent="a").verdict == "refuse"
    assert session.shell("echo 'LIMIT = 10' > src/b.py", agent="a").verdict == "refuse"
    assert session.write(path, "LIMIT = 10", agent="a").verdict == "refuse"
    session.call("Read", "LIMIT = 30", file_path=str(path), agent="a")
    assert session.write(path, "LIMIT = 10", agent="a").message is None


def test_a_read_from_before_the_change_does_not_count():
    session = two_agents("/work/app")
    session.call("Read", "first", file_path="/work/app/src/c.py", agent="a")
    session.edit("/work/app/src/c.py", "first", "SIZE = 2", agent="b")
    assert session.write("/work/app/src/c.py", "first", agent="a").verdict == "refuse"
    assert session.write("/work/app/src/c.py", "SIZE = 2\nMORE = 1", agent="a").message is None


TREE = "/work/app/.claude/worktrees/agent-a"


@pytest.mark.parametrize("file", [None, "journal"])
def test_an_isolated_agent_keeps_out_of_the_main_checkout(tmp_path, file):
    session = Session(file and tmp_path / file)
    session.prompt("Fix it.")
    session.start("a", cwd=TREE, isolation="worktree")
    own = {"agent": "a", "cwd": TREE}
    decision = session.edit("/work/app/src/b.py", **own)
    assert decision.verdict == "refuse"
    assert f"Do it in {TREE}/src/b.py" in decision.message
    assert session.shell("cd /work/app && git commit -am x", **own).verdict == "refuse"
    assert session.shell("git -C /work/app checkout -b fix", **own).verdict == "refuse"
    assert session.shell("git checkout -b fix", **own).message is None
    assert session.shell("sed -i s/a/b/ ../../../a.py", **own).verdict == "refuse"
    assert session.edit(f"{TREE}/src/b.py", **own).message is None
    assert session.shell("cp /work/app/.env . && git commit -am x", **own).message is None
    assert session.edit("/work/app/src/b.py").message is None


def test_a_session_in_a_worktree_beside_the_checkout(repo, tmp_path):
    git(repo, "worktree", "add", tmp_path / "feature")
    session = Session(cwd=tmp_path / "feature")
    session.prompt("Fix it.")
    decision = session.edit(repo / "a.py")
    assert (decision.verdict, decision.sometimes_meant) == ("refuse", True)
    assert session.edit(tmp_path / "feature/a.py").message is None
    session.prompt("Make the same change in the main checkout.")
    assert session.edit(repo / "a.py").message is None


def test_a_lead_that_only_looks_into_a_worktree_may_change_its_own_checkout():
    session = Session()
    session.prompt("Review the branch.")
    assert session.edit("/work/app/a.py", cwd=TREE).message is None
