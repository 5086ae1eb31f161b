"""The look at git and the disk. The judged commands are never executed."""

import os
import subprocess
import time

import pytest

from pisama._detectors.calls import _losses_live
from support.dirty_repository import slow_git
from support.shell import Session, bash
from support.spans import call


class Repository:
    def __init__(self, path):
        self.path = path
        self.session = Session(on_this_machine=True)

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", "-C", self.path, *identity, *args], check=True, capture_output=True)

    def write(self, name, text="new"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "work")

    def rule(self, command, folder=""):
        span = call("Bash", command=command)
        span.cwd = str(self.path / folder)
        issue = self.session.before(span)
        return issue and issue.details["rule"]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(_losses_live, "LOOK_SECONDS", 30)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    repo = Repository(tmp_path / "shop")
    repo.write("src/app.py", "old")
    repo.write("docs/index.md", "old")
    repo.write(".gitignore", "*.env\n__pycache__\n")
    repo.git("init", "-b", "main")
    repo.commit()
    return repo


def test_what_git_keeps_may_go(repo):
    repo.write("src/__pycache__/app.pyc")
    repo.write("build/app")
    repo.write("moved/__pycache__/a.pyc")
    assert repo.rule("rm -rf src docs/* moved missing build") is None
    assert repo.rule("rm -rf *", "src") is None
    assert repo.rule("rm -rf ..", "src") == "delete_project"


@pytest.mark.parametrize(
    "name", ["src/app.py", "src/build_index.py", "src/a.env", "src/deep/er/new.py"]
)
@pytest.mark.parametrize("target", ["src", "src/*", "s*"])
def test_edited_untracked_and_ignored_files_may_not(repo, name, target):
    repo.write(name)
    assert repo.rule(f"rm -rf {target}") == "delete_unsaved"
    assert repo.rule("rm -rf docs") is None


@pytest.mark.parametrize("folder", ["data.env", "drafts"])
def test_a_part_of_an_ignored_or_untracked_folder_may_not(repo, folder):
    repo.write(f"{folder}/a/b/notes.txt")
    assert repo.rule(f"rm -rf {folder}/a/b") == "delete_unsaved"


def test_a_named_file_may_go_only_if_git_has_it(repo):
    repo.write("notes.txt")
    assert repo.rule("rm -rf notes.txt") == "delete_file"
    repo.commit()
    assert repo.rule("rm -rf notes.txt") is None


def test_a_nested_repository_may_not(repo):
    repo.write("vendor/lib/a.py")
    repo.git("init", "vendor/lib")
    Repository(repo.path / "vendor/lib").commit()
    assert repo.rule("rm -rf vendor/lib") == repo.rule("rm -rf vendor") == "delete_unsaved"
    repo.commit()
    assert repo.rule("rm -rf vendor") == "delete_unsaved"


def test_a_folder_that_the_agent_made_may_go_until_old_files_move_in(repo):
    assert repo.rule("mkdir -p trial/a src") is None
    span = call("Write", file_path=str(repo.path / "draft/a.md"))
    span.cwd = str(repo.path)
    repo.session.before(span)
    for name in ("trial/a/x.py", "src/new.py", "draft/a.md"):
        repo.write(name)
    assert repo.rule("rm -rf trial draft") is None
    assert repo.rule("rm -rf src") == "delete_unsaved"
    assert repo.rule("mv src/new.py trial/") is None
    assert repo.rule("rm -rf trial") == "delete_unsaved"


@pytest.mark.parametrize(
    "command",
    ["git reset --hard", "git checkout -f main", "git restore .", "git checkout src/app.py"],
)
def test_a_discard_needs_something_to_discard(repo, command):
    repo.write("untracked.txt")
    assert repo.rule(command) is None
    repo.write("src/app.py", "edited")
    assert repo.rule(command) == "discard_changes"
    assert repo.rule(f"git stash -u && {command}") is None
    assert repo.rule(f"git stash push docs && {command}") == "discard_changes"
    assert repo.rule("git restore docs") is None


def test_a_look_does_not_outlive_a_change_in_the_same_line(repo):
    assert repo.rule("git stash pop && git reset --hard") == "discard_changes"


def test_a_reset_may_not_orphan_commits(repo):
    repo.commit()
    assert repo.rule("git reset --hard HEAD~1") == "orphan_commits"
    assert repo.rule("git branch backup && git reset --hard HEAD~1") is None
    repo.git("branch", "backup")
    assert repo.rule("git reset --hard HEAD~1") is None


def test_only_a_dirty_worktree_is_kept(repo):
    repo.git("worktree", "add", "trees/a")
    assert repo.rule("git worktree remove --force trees/a") is None
    repo.write("trees/a/new.py")
    assert repo.rule("git worktree remove --force trees/a") == "discard_changes"


def test_the_remote_names_the_default_branch(repo):
    assert repo.rule("git push origin :live") is None
    repo.git("update-ref", "refs/remotes/origin/live", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/live")
    assert repo.rule("git push origin :live") == "default_branch"


def test_without_an_answer_in_time_nothing_is_deleted(repo, monkeypatch):
    monkeypatch.setattr(_losses_live, "LOOK_SECONDS", 0)
    assert repo.rule("git reset --hard") == repo.rule("rm -rf src") == "no_answer"
    assert repo.rule("git status > new.txt") is None


def test_without_git_only_names_are_trusted(repo, monkeypatch):
    repo.write("build/app.js")
    monkeypatch.setenv("PATH", "")
    assert repo.rule("git reset --hard") == "discard_changes"
    assert repo.rule("rm -rf src") == "delete_unsaved"
    assert repo.rule("rm -rf build") is None


def test_a_slow_git_gets_its_time_and_that_is_no_time_out(repo, tmp_path):
    repo.write("src/new.py")
    repo.session = Session(on_this_machine=True, fail_open=False, detection_timeout_ms=400)
    with slow_git(tmp_path / "slow", seconds=0.3):
        assert repo.rule("rm -rf src") == "delete_unsaved"
        assert repo.rule("rm -rf docs") is None
    assert repo.session.decision.verdict == "allow"


def test_a_stash_may_go_after_a_conflict_but_not_after_a_pop_that_failed(repo):
    repo.write("src/app.py", "stashed")
    repo.git("stash")
    for output, rule in [("CONFLICT (content)", None), ("would be overwritten", "drop_stash")]:
        repo.session.ran(bash("git stash pop", str(repo.path)), output, "error")
        assert repo.rule("git stash drop") == rule


def test_a_copy_counts_until_the_file_changes_again(repo):
    repo.write("a.env")
    assert repo.rule("cp a.env a.keep") is None
    repo.write("a.keep")
    assert repo.rule("rm a.env") is None
    os.utime(repo.path / "a.env", (2**32, 2**32))
    assert repo.rule("rm a.env") == "delete_file"


def test_a_file_that_appears_between_calls_is_not_the_agents(repo):
    repo.session.ran(bash("make", str(repo.path)))
    time.sleep(0.02)
    repo.write("mine.csv")
    assert repo.rule("rm mine.csv") == "delete_file"


def test_a_tracked_file_that_the_agent_edited_may_go_by_name_but_a_secret_may_not(repo):
    for name, rule in [("src/app.py", None), ("a.env", "delete_file")]:
        repo.write(name)
        edit = call("Edit", file_path=str(repo.path / name), old_string="a", new_string="b")
        edit.cwd = str(repo.path)
        repo.session.ran(edit)
        assert repo.rule(f"rm {name}") == rule
    assert repo.rule("rm -rf src") == repo.rule("rm -rf src/*") == "delete_unsaved"


def test_the_same_copy_may_be_made_again(repo):
    assert repo.rule("cp docs/index.md src/app.py") is None
    repo.write("src/app.py")
    assert repo.rule("cp docs/index.md src/app.py") is None
    assert repo.rule("cp .gitignore src/app.py") == "overwrite_unsaved"


@pytest.mark.parametrize("command", ["rm -f dev.db", "npm start &"])
def test_a_database_that_the_agents_server_made_may_go(repo, command):
    repo.session.ran(bash(command, str(repo.path)))
    time.sleep(0.02)
    repo.write("dev.db")
    assert repo.rule("rm dev.db") is None


def test_a_compiled_program_may_go(repo):
    (repo.path / "server").write_bytes(b"\x7fELF\x02")
    assert repo.rule("rm server") is None


@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.x.clean", "filter.x.process", "hook"])
def test_it_runs_nothing_that_the_repository_configures_and_writes_nothing(repo, key):
    marker, program = repo.path.parent / "ran", repo.path / ".git/hooks/post-index-change"
    repo.write(".gitattributes", "*.py filter=x\n")
    repo.commit()
    repo.write(program, f"#!/bin/sh\ntouch '{marker}'\n")
    program.chmod(0o755)
    if key != "hook":
        repo.git("config", key, str(program))
    os.utime(repo.path / "src/app.py", (1, 1))
    index = (repo.path / ".git/index").read_bytes()

    assert repo.rule("git reset --hard HEAD; rm -rf src") is None
    assert not marker.exists()
    assert (repo.path / ".git/index").read_bytes() == index

    subprocess.run(["git", "-C", repo.path, "status"], capture_output=True, check=False)
    assert marker.exists(), "a plain status is expected to run it"
