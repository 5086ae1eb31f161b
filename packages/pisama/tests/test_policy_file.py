"""`pisama.toml`, as `pisama guard test` and `trust` show it."""

import json
import os
import random
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest

from pisama._live.policy_file import load_policy
from pisama._live.strictness import DIRECTIONS
from pisama.guard import GuardConfig
from support.commands import pisama

FORCED_PUSH = "git push --force origin main"
DENY = 'deny_commands = ["npm publish*"]'
ALLOW = f'allow_commands = ["{FORCED_PUSH}"]'
DEFAULT_RULES = GuardConfig().enabled_detectors
# Each option with a value that tightens the defaults, if there is one, and values that loosen them.
VALUES = {
    "warning_threshold": (30, [50]),
    "block_threshold": (50, [100]),
    "detection_timeout_ms": (3_000, [100, 10**9]),
    "total_timeout_ms": (3_000, [1, 101, 10**9]),
    "enable_blocking": (None, [False]),
    "enable_recovery": (None, [False]),
    "fail_open": (False, []),
    "context_window": (80, [1, 10**9]),
    "max_sessions": (None, [1, 500]),
    "session_ttl_seconds": (None, [0, 10**9]),
    "enabled_detectors": (None, [[], ["Repetition"]]),
    "disabled_detectors": (None, [["loop"]]),
    "tool_patterns": (None, [[], ["Read"], ["(.*)*x"]]),
    "excluded_tools": ([], [["Bash"]]),
    "log_level": ("debug", ["CRITICAL"]),
    "log_detections": (None, [False]),
    "loop_warn_at": (2, [99]),
    "loop_block_at": (3, [99]),
    "allow_commands": (None, [["*"]]),
    "deny_commands": (["x"], []),
    "ask_permission": (False, []),
    "max_calls": (10, []),
    "max_minutes": (1.5, []),
}


@pytest.fixture(autouse=True)
def project(monkeypatch):
    folder = Path.home() / "app"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def in_project(*lines):
    Path("pisama.toml").write_text("\n".join(["[guard]", *lines, ""]))


def for_user(*lines):
    path = Path.home() / ".config/pisama/pisama.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["[guard]", *lines, ""]))


def line(name, value):
    return f"{name} = {json.dumps(value)}"


def verdict(command):
    return json.loads(pisama("guard", "test", "--json", command).stdout)["verdict"]


def in_force():
    return load_policy(".").config()


def test_every_option_has_a_direction():
    assert {option.name for option in fields(GuardConfig)} == set(DIRECTIONS) == set(VALUES)


def test_a_project_tightens_without_trust():
    for name, (tighter, _) in VALUES.items():
        if tighter is not None:
            in_project(line(name, tighter))
            assert (getattr(in_force(), name), load_policy(".").notices) == (tighter, [])


def test_a_project_loosens_only_with_trust():
    defaults = in_force()
    for name, (_, looser) in VALUES.items():
        for value in looser:
            in_project(line(name, value))
            assert in_force() == defaults
            assert name in load_policy(".").notices[0]
            assert name in pisama("guard", "trust").stdout
            assert getattr(in_force(), name) != getattr(defaults, name)


def test_a_project_cannot_undo_what_the_user_has_tightened():
    for_user(DENY, "fail_open = false", "ask_permission = false", "max_calls = 9")
    users = in_force()
    in_project("deny_commands = []", "fail_open = true", "ask_permission = true", "max_calls = 10")
    assert in_force() == users
    pisama("guard", "trust")
    assert (in_force().max_calls, in_force().deny_commands) == (10, ["npm publish*"])


def test_a_project_can_undo_what_the_user_has_loosened():
    for_user(ALLOW, "enable_blocking = false", 'disabled_detectors = ["repetition"]')
    in_project("allow_commands = []", "enable_blocking = true", "disabled_detectors = []")
    assert (verdict(FORCED_PUSH), in_force().disabled_detectors) == ("ask", [])


def test_a_projects_exemptions_add_to_the_users():
    for_user(ALLOW)
    in_project('allow_commands = ["terraform destroy"]')
    assert (verdict(FORCED_PUSH), verdict("terraform destroy")) == ("allow", "ask")
    pisama("guard", "trust")
    assert (verdict(FORCED_PUSH), verdict("terraform destroy")) == ("allow", "allow")


@pytest.mark.parametrize("rule", ["npm publish*", "n?m publish", "* publish", " 'npm' publish"])
def test_a_deny_rule_sees_through_spellings(rule):
    in_project(line("deny_commands", [rule]))
    spellings = ["/bin/NPM publish", "n'p'm publish", "a=np; ${a}m publish", r"n\pm publish"]
    assert {verdict(each) for each in spellings} == {"refuse"}


def test_a_pattern_that_could_hang_needs_trust_even_if_it_only_adds():
    for_user('tool_patterns = ["Bash"]')
    in_project('tool_patterns = ["Bash", "^(Write|Edit)$", "mcp__.*", "(.*)*x", "(a|a)(a|a)"]')
    assert in_force().tool_patterns == ["Bash", "^(Write|Edit)$", "mcp__.*"]


def test_trust_is_of_one_content_in_one_project(project, monkeypatch):
    in_project(ALLOW, DENY)
    assert (verdict(FORCED_PUSH), verdict("npm publish")) == ("ask", "refuse")
    assert f'allow_commands: adds "{FORCED_PUSH}"' in pisama("guard", "trust").stdout
    assert verdict(FORCED_PUSH) == "allow"

    in_project(ALLOW, DENY, "# Changed.")
    assert verdict(FORCED_PUSH) == "ask"
    pisama("guard", "trust")
    pisama("guard", "trust", "--revoke")
    assert verdict(FORCED_PUSH) == "ask"

    pisama("guard", "trust")
    monkeypatch.chdir(project.rename(project.with_name("clone")))
    assert verdict(FORCED_PUSH) == "ask"


def test_the_policy_holds_in_sub_folders_submodules_and_worktrees(project, monkeypatch):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
    script = f"git init -q && {commit} && git worktree add -q ../tree && mkdir -p a/b ../tree/c"
    subprocess.run(script, shell=True, check=True)
    (project / "a/.git").write_text("gitdir: ../.git/modules/a\n")
    in_project(ALLOW, DENY)
    pisama("guard", "trust")
    for folder in ("a/b", "../tree", "../tree/c"):
        monkeypatch.chdir(project / folder)
        assert (verdict(FORCED_PUSH), verdict("npm publish")) == ("allow", "refuse")
    monkeypatch.chdir(project.parent)
    assert verdict("npm publish") == "allow"


def test_without_git_the_nearest_file_marks_the_root(project, monkeypatch):
    (project / ".git").rename(project / "src")
    in_project(DENY)
    monkeypatch.chdir("src")
    assert verdict("npm publish") == "refuse"


@pytest.mark.parametrize("write", [in_project, for_user])
@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ("enable_bloking = false", "unknown option 'enable_bloking'; did you mean 'enable_block"),
        ('loop_block_at = "9"', "loop_block_at must be a whole number"),
        ("block_threshold = nan", "block_threshold must be"),
        ('disabled_detectors = ["lop"]', "Unknown detector 'lop'"),
        ('tool_patterns = ["("]', "tool_patterns: '(' is no regular expression"),
        ("[gaurd]", "unknown table 'gaurd'"),
        ("[guard.detection]", "unknown option 'detection'"),
        ("fail_open = False", "is not valid TOML"),
    ],
)
def test_an_error_is_named_and_leaves_the_protection_on(write, wrong, named):
    write("enable_blocking = false", DENY, wrong)
    done = pisama("guard", "test", "ls")
    assert done.exit_code == 2
    assert "pisama.toml:4: " in done.stderr
    assert named in done.stderr
    assert pisama("guard", "trust").exit_code == 2
    assert (verdict("rm -rf ~"), verdict("npm publish")) == ("refuse", "refuse")


@pytest.mark.parametrize(
    "text", [DENY, '[guard]\ndeny_commands = "npm publish"', f"[guard]\n{DENY[:-1]}, 3]"]
)
def test_a_deny_rule_holds_though_it_is_written_wrongly(text):
    Path("pisama.toml").write_text(text)
    assert "deny_commands" in load_policy(".").errors[0]
    assert verdict("npm publish") == "refuse"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    Path("pisama.toml").write_bytes(f"\r\n[guard]\r\n# é\r\n{DENY}\r\n".encode(encoding))
    assert (load_policy(".").errors, verdict("npm publish")) == ([], "refuse")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a file"),
        (lambda path: os.symlink("gone", path), "not a file"),
        (lambda path: Path(path).write_text("#" * 100_000), "larger than"),
        (lambda path: Path(path).write_bytes(b"#\n# \xe9\n"), ":2: is not UTF-8"),
        (lambda path: Path(path).write_text("a = " + "[" * 5_000), "not valid TOML"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(make, cause):
    make("pisama.toml")
    assert cause in load_policy(".").errors[0]


def test_no_untrusted_file_switches_the_guard_off():
    chance = random.Random(0)
    values = [each for _, looser in VALUES.values() for each in looser] + [{}, "x", -1, [[]], [""]]
    defaults = in_force()
    for _ in range(200):
        names = chance.sample(sorted(VALUES), 4)
        text = "\n".join(line(name, chance.choice(values)) for name in names)
        in_project(text[: chance.choice([None, chance.randrange(len(text))])])
        config = in_force()
        assert config.enable_blocking and config.block_threshold <= defaults.block_threshold
        assert set(config.enabled_detectors) >= set(DEFAULT_RULES)
        assert config.tool_patterns == [".*"] and "Bash" not in config.excluded_tools
        assert not (config.allow_commands or config.disabled_detectors)


def test_a_secret_in_an_error_is_masked():
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    in_project(f'loop_block_at = "{token}"')
    assert token not in pisama("guard", "test", "--json", "ls").output


def test_testing_a_command_runs_nothing_and_keeps_nothing():
    assert pisama("guard", "test", "touch", "-c", "a", "--json").stdout.startswith("allow: ")
    assert pisama("guard", "test", "touch a").exit_code == 0
    assert pisama("guard", "test", FORCED_PUSH).exit_code == 1
    assert not Path("a").exists()
    assert not (Path.home() / ".local/state").exists()
