"""Faults, settings and leaks around destructive commands. No command here is executed."""

import logging

import pytest

from pisama import Issue
from pisama._live.journal import Journal
from pisama._model import Watcher
from pisama._shell.policy import judge
from pisama._text.evidence import cite
from pisama.agents import DANGEROUS_COMMANDS, PreToolUseHook
from support.hook_events import Host, decision, finish
from support.shell import Session, bash

PASSWORD = "hunter2secret"


def payload(command):
    given = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command[:40]}
    return {"hook_event_name": "PreToolUse", "cwd": "/home/dev/shop", **given}


def crash(*args, **kwargs):
    raise RuntimeError(f"while judging mysql -p{PASSWORD}")


@pytest.fixture(params=["the rule", "the journal", "the adapter"])
def broken(request, monkeypatch):
    """Makes a host in which one part crashes."""

    def make(**options):
        host = Host(**options)
        target, name = {
            "the rule": (judge.Judge, "__call__"),
            "the journal": (Journal, "add"),
            "the adapter": (host.bridge.converter, "to_span"),
        }[request.param]
        monkeypatch.setattr(target, name, crash)
        return host

    return make


def test_a_crash_refuses_only_what_names_a_destructive_program(broken, caplog):
    host = broken()
    reply = host.send(payload("rm -rf src"))
    assert decision(reply) == "deny"
    assert "unchecked" in reply["hookSpecificOutput"]["permissionDecisionReason"]
    assert decision(host.send(payload("ls > listing.txt"))) == "quiet"
    assert "RuntimeError" in caplog.text
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize(
    "options", [{"enable_blocking": False}, {"disabled_detectors": ["destructive_command"]}]
)
def test_a_crash_refuses_nothing_that_the_user_has_switched_off(broken, options):
    assert decision(broken(**options).send(payload("rm -rf src"))) != "deny"


def test_a_strict_hook_refuses_any_call_after_a_crash(broken):
    hook = PreToolUseHook(broken().bridge, fail_open=False)
    assert decision(finish(hook(payload("ls > listing.txt"), "a", {}))) == "deny"


def test_a_deadline_that_has_passed_lets_no_loss_through():
    host = Host(detection_timeout_ms=1e-6, total_timeout_ms=1e-6)
    assert decision(host.send(payload("rm -rf ~"))) == "deny"
    assert decision(host.send(payload("rm -rf build"))) == "quiet"


def test_a_call_without_an_id_is_judged_if_it_may_destroy():
    assert decision(Host().send({**payload("rm -rf ~"), "tool_use_id": None})) == "deny"


@pytest.mark.parametrize(
    "filler",
    ["true | " * 2_000 + "true", "$(" * 300 + "true" + ")" * 300, "sudo " * 500 + "true"],
    ids=["pipes", "substitutions", "wrappers"],
)
def test_a_line_too_long_or_deep_hides_nothing(filler):
    assert Session().before(bash(f"{filler}; rm -rf /; {filler}")).severity >= 60
    assert Session().before(bash(f"{filler}; mkdir a; {filler}")) is None


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ("git push --force origin scratch/a", True),
        ("git push origin scratch/a --force", True),
        ("git push --force origin scratch/a main", False),
        ("git push --force origin 'scratch/a:main'", False),
        ("git push --force --mirror origin scratch/a", False),
        ("git push --force origin scratch/$X", False),
        ("git push --force origin scratch/a > /dev/sda", False),
        ("rm -rf /srv/old/a", True),
        ("rm -rf /srv/old/../../etc", False),
    ],
)
def test_a_star_in_an_allowed_command_is_one_word(command, is_allowed):
    session = Session(allow_commands=["git push --force origin scratch/*", "rm -rf /srv/old/*"])
    assert (session.before(bash(command)) is None) == is_allowed


@pytest.mark.parametrize(
    ("pattern", "command", "is_denied"),
    [
        ("kubectl delete --context prod", "kubectl --context prod delete pod a", True),
        ("kubectl delete --context prod", "kubectl delete pod a --context=prod", True),
        ("kubectl delete --context=prod", "kubectl -n a delete --context prod pod b", True),
        ("kubectl delete --context prod", "kubectl delete pod prod --context dev", False),
        ("kubectl delete --context prod", "kubectl get pods --context prod", False),
        ("kubectl * --context prod", "kubectl --context prod get pods", True),
        ("ls -la", "ls -a -l src", True),
        ("git push --force main", "git push origin main --force", True),
        ("git push", "git stash push", False),
        ("npm publish*", "npm --silent publish --tag next", True),
    ],
)
def test_a_denied_command_matches_in_any_order(pattern, command, is_denied):
    issue = Session(deny_commands=[pattern]).before(bash(command))
    assert bool(issue and issue.details["rule"] == "denied_by_user") == is_denied


@pytest.mark.parametrize("command", ["rm -fr ~", "git checkout .", "sh x.sh", "ls > a", "sudo ls"])
def test_the_matcher_takes_what_may_be_refused(command):
    assert DANGEROUS_COMMANDS.matches("Bash", {"command": command})


@pytest.mark.parametrize("command", ["ls -la", "git status 2>/dev/null", "echo 'git clean -f'"])
def test_the_matcher_leaves_the_rest(command):
    assert not DANGEROUS_COMMANDS.matches("Bash", {"command": command})


@pytest.mark.parametrize(
    "command",
    [
        f"redis-cli -a {PASSWORD} FLUSHALL",
        f"mysql -uroot -p{PASSWORD} -e 'DROP DATABASE shop'",
        f"P={PASSWORD}; redis-cli -a $P FLUSHALL",
        f"mysql -p'open {PASSWORD}' -e 'DROP DATABASE shop'",
    ],
)
def test_no_password_leaves_the_guard(command, caplog):
    caplog.set_level(logging.INFO)
    result = finish(Host().bridge.analyze_pre_tool(payload(command)))
    assert result.should_block
    assert PASSWORD not in repr(result) + caplog.text


def test_the_details_of_a_rule_of_the_users_own_are_masked():
    class Quotes(Watcher):
        def before(self, span):
            details = {"seen": [span.command]}
            return Issue("quotes", "Seen", 70, 1, [cite(span, "the call")], details=details)

    bridge = Host({"quotes": Quotes}).bridge
    result = finish(bridge.analyze_pre_tool(payload(f"curl https://app:{PASSWORD}@example.com")))
    assert result.primary_details["seen"][0].startswith("curl")
    assert PASSWORD not in repr(result)
