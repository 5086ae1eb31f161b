"""The look at git and the disk. The judged commands are never executed."""

import os
import subprocess

import pytest

from pisama._detectors.destructive_command import DestructiveCommandWatcher
from support.spans import call


class Repository:
    def __init__(self, path):
        self.path = path
        self.watcher = DestructiveCommandWatcher(look=True, look_seconds=30)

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
        issue = self.watcher.before(span)
        return issue and issue.details["rule"]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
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


def test_a_named_file_may_go(repo):
    repo.write("notes.txt")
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
    repo.watcher.before(span)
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


def test_without_time_or_git_the_text_decides(repo, monkeypatch):
    repo.write("src/new.py")
    hurried = Repository(repo.path)
    hurried.watcher = DestructiveCommandWatcher(look=True, look_seconds=0)
    monkeypatch.setenv("PATH", "")
    for each in (hurried, repo):
        assert each.rule("git reset --hard") == "discard_changes"
        assert each.rule("rm -rf src") is None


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
