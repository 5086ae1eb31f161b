import shutil

import pytest

from support.commands import pisama_cc, results
from support.histories import git, projects, repository, started, today

PUSH = ("git push -u origin fix", "To github.com:acme/shop.git\n * [new branch] fix -> fix")
OTHER_PUSH = ("git push", "To github.com:acme/blog.git\n   1a2b3c4..5d6e7f8  main -> main")
LOG = ("git log --oneline -2", "1a2b3c4 Add the basket\n5d6e7f8 Start the shop")


def grouped(config, *sessions):
    """Each session is a folder, and the commands run in it with their output."""
    for day, (folder, *calls) in enumerate(sessions):
        log = started(config, day, folder)
        for call in calls:
            log.bash(*call)
        log.save()
    return sorted(sorted(project["folders"]) for project in projects(config))


@pytest.mark.parametrize(
    "shown",
    [
        ("git push", "To https://dev:hunter2@github.com/Acme/shop\n = [up to date] main -> main"),
        ("git pull", "From ssh://git@github.com:22/acme/shop\n   1a..5d  main  -> origin/main"),
        ("git remote -v", "origin\tgit@github.com:acme/shop.git (fetch)"),
        ("git worktree list", "/gone/a  1a2b3c4 [main]\n/gone/b  5d6e7f8 [fix]"),
        ("git -C /gone/b log --oneline", "9f8e7d6 Mend it\n1a2b3c4 (tag: v1) Add the basket"),
    ],
)
def test_what_git_showed_joins_folders_that_are_gone(tmp_path, shown):
    assert grouped(tmp_path, ["/gone/a", PUSH, LOG], ["/gone/b", shown]) == [["/gone/a", "/gone/b"]]


@pytest.mark.parametrize(
    "shown",
    [
        ("ls", "README.md"),
        ("cat README.md # git push", PUSH[1]),
        ("git clone git@github.com:acme/shop.git", "Cloning into 'shop'..."),
        ("cd vendor/shop && git push", PUSH[1]),
        ("git -C ../a log --oneline", LOG[1]),
        ("git push mirror main", PUSH[1]),
        ("git fetch template", "From github.com:acme/shop\n * [new branch] main -> template/main"),
        ("git remote -v", "upstream\tgit@github.com:acme/shop.git (fetch)"),
        ("gh pr view 3 -R acme/shop", "https://github.com/acme/shop/pull/3"),
    ],
)
def test_a_remote_that_is_only_mentioned_joins_nothing(tmp_path, shown):
    folders = grouped(tmp_path, ["/gone/a/shop", PUSH, LOG], ["/gone/b/shop", shown])
    assert folders == [["/gone/a/shop"], ["/gone/b/shop"]]


@pytest.mark.parametrize(
    "worktree",
    [
        "/gone/shop/.claude/worktrees/fix",
        "/gone/shop/.worktrees/dev/fix",
        "/gone/shop-worktrees/fix",
        "/gone/shop/packages/api",
        "/home/dev/worktrees/shop/fix",
        "/home/dev/.claude-worktrees/shop/fix",
    ],
)
def test_a_path_joins_a_worktree_unless_its_origin_is_another(tmp_path, worktree):
    assert len(grouped(tmp_path / "same", ["/gone/shop", PUSH], [worktree])) == 1
    assert projects(tmp_path / "same")[0]["name"] == "shop"
    assert len(grouped(tmp_path / "other", ["/gone/shop", PUSH], [worktree, OTHER_PUSH])) == 2


@pytest.mark.parametrize(
    "sessions",
    [
        [["/home/dev", PUSH], ["/home/dev/shop"], ["/home/dev/blog"]],
        [["/gone/code"], ["/gone/code/shop"], ["/gone/code/blog"]],
        [["/home/dev/.worktrees/a"], ["/home/dev/.worktrees/b"], ["/home/dev"]],
        [["/gone/work", PUSH], ["/gone/work", OTHER_PUSH], ["/a", PUSH], ["/b", OTHER_PUSH]],
        [["/gone/a", PUSH, LOG], ["/gone/b", OTHER_PUSH, LOG], ["/gone/c"]],
    ],
    ids=["home", "parent", "shared pool", "reused folder", "same template"],
)
def test_folders_that_nothing_joins_stay_apart(tmp_path, sessions):
    assert len(grouped(tmp_path, *sessions)) == 3


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A repository whose sessions are in five folders, beside two that only look related."""
    main = repository(tmp_path / "shop", "git@github.com:acme/shop.git")
    git(main, "worktree", "add", tmp_path / "hotfix")
    clone = repository(tmp_path / "second", "https://github.com/acme/shop")
    strangers = [repository(tmp_path / "shop-admin"), repository(main / "vendor" / "lib")]
    own = [main, tmp_path / "hotfix", clone, main / ".claude" / "worktrees" / "gone"]
    for age, folder in enumerate([*own, *strangers], 2):
        started(tmp_path / "config", today() - age, folder).save()
    removed = started(tmp_path / "config", today() - 9, tmp_path / "removed")
    removed.bash(*PUSH)
    removed.save()
    started(tmp_path / "config", today() - 40, main).save()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path / "hotfix")
    return sorted(map(str, [*own, tmp_path / "removed"]))


def test_the_default_is_30_days_of_this_repository_with_its_worktrees(shop):
    (project,) = projects()
    assert (project["name"], sorted(project["folders"]), project["sessions"]) == ("shop", shop, 5)
    assert pisama_cc("sessions").stdout.count("The work of") == 6
    assert len(results(pisama_cc("analyze", "--json", "--since", "30d", "--workers", 1))) == 5
    (latest,) = results(pisama_cc("analyze", "--json"))
    assert "hotfix" in latest["file"]
    everything = {each["name"]: each["sessions"] for each in projects("--all")}
    assert everything == {"shop": 6, "shop-admin": 1, "lib": 1}


def test_asking_git_runs_nothing_that_the_folder_configures(tmp_path, monkeypatch):
    folder, mark = repository(tmp_path / "theirs"), tmp_path / "ran"
    for setting in ("core.fsmonitor", "core.pager", "pager.config", "pager.worktree"):
        git(folder, "config", setting, f"touch {mark}")
    other = repository(tmp_path / "ours")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))  # As inside a git hook.
    sessions = [folder], [other], ["--help"], ["/a\0b"]
    assert len(grouped(tmp_path / "config", *sessions)) == 4
    assert not mark.exists()


def test_without_git_paths_still_join(tmp_path, monkeypatch):
    main = repository(tmp_path / "shop")
    monkeypatch.setenv("PATH", "")
    assert not shutil.which("git")
    assert len(grouped(tmp_path / "config", [main], [main / ".worktrees" / "fix"])) == 1
