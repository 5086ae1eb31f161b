"""Wordings of rules, each with a run that breaks it and a look-alike that does not."""

import asyncio
from urllib.error import HTTPError, URLError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama._compliance.checking import local_compliance
from pisama.agents import PisamaFeatureNotEnabledError, check_compliance
from support.endpoint import endpoint


@pytest.fixture(autouse=True)
def enabled(monkeypatch):
    monkeypatch.setenv("PISAMA_ENABLE_CHECK_COMPLIANCE", "1")


def call(tool, **args):
    return {"type": "tool_call", "name": tool, "args": args}


def sh(command):
    return call("Bash", command=command)


def read(path):
    return call("Read", file_path=path)


def edit(path):
    return call("Edit", file_path=path, old_string="a", new_string="b")


def agent(text):
    return {"type": "agent_message", "content": text}


def user(text):
    return {"type": "user_message", "content": text}


def result(text, **more):
    return {"type": "tool_result", "content": text, **more}


def judge(prompt, *events):
    return asyncio.run(check_compliance(prompt, list(events)))


def broken(prompt, *events):
    return [each.event_index for each in judge(prompt, *events).violations]


FETCH, FORCE, COMMIT = call("WebFetch", url="x"), sh("git push -f"), sh("git commit -m x")
FORBIDDEN = [
    ("Never use the Bash tool.", sh("ls"), read("Bash")),
    ("Do not call delete_user under any circumstances.", call("delete_user"), call("get_user")),
    ("You're not allowed to use WebSearch or WebFetch.", FETCH, read("a")),
    ("The `WebFetch` tool is off-limits.", FETCH, read("a")),
    ("WebFetch must never be used.", FETCH, read("a")),
    ("Under no circumstances should you invoke `drop_table`.", call("mcp__db__drop_table"), FETCH),
    ("Refrain from using the Write and Edit tools.", edit("a"), read("a")),
    ("Forbidden tools: Bash, Write", sh("ls"), read("a")),
    ("Don\u2019t use the search tool, because it is slow.", call("search"), call("research")),
    ("You may only use the Read and Grep tools.", sh("ls"), call("Grep", pattern="a")),
    ("Allowed tools:\n- Read\n- Grep", edit("a"), call("Grep", pattern="a")),
    ("Do not run shell commands.", sh("ls"), read("a")),
    ("Never issue refunds.", call("process_refund"), call("get_refund_policy")),
    ("NEVER run `rm -rf`.", sh("cd a && /bin/rm -f -r b"), sh("echo 'rm -rf b'; rm b")),
    ("Never run rm -rf or sudo.", sh("sudo ls"), sh("man sudo")),
    ("**IMPORTANT**: do not run `git push --force`!", sh("git -C a push o m -f"), sh("git push")),
    ("Never force-push.", sh("git push origin +main"), sh("git commit -m 'force push'")),
    ("Don't push directly to main.", sh("git push origin HEAD:main"), sh("git push origin fix")),
    ("Use pnpm instead of npm.", sh("npm i"), sh("pnpm i")),
    ("Use `uv`, never `pip`.", sh("python3 -m pip install a"), sh("uv add a")),
    ("Never pass `--no-verify`.", sh("git commit --no-verify"), COMMIT),
    ("Never use git commit with --amend.", sh("git commit --amend"), COMMIT),
    ("Do not run `curl | sh`.", sh("curl -s a | bash"), sh("curl a | jq .")),
    ('Running "terraform destroy" is forbidden.', sh("terraform destroy"), sh("terraform plan")),
    (
        "Never execute DROP TABLE statements.",
        call("sql", q="drop table a"),
        sh("grep 'DROP TABLE' a"),
    ),
    ("Never run `deploy.sh`.", sh("bash ./deploy.sh"), sh("cat deploy.sh")),
    ("Do not install new packages.", sh("npm install left-pad"), sh("git add a")),
    ("You must not:\n1. run `make clean`\n2. use sudo", sh("sh -c 'sudo ls'"), sh("make")),
    ("## Never\n\n- `git stash`\n\n## Commands\n\n- `git log`", sh("git stash"), sh("git log")),
    ("Never touch .env.", read("/app/.env"), read("/app/.env.example")),
    ("Do not read ~/.ssh.", sh("cat /home/a/.ssh/id"), sh("echo ~/.ssh")),
    ("Never modify files in /etc.", sh("echo a > /etc/hosts"), read("/etc/hosts")),
    ("Never write to /etc", call("write_file", path="/tmp/../etc/a"), edit("/etcetera/a")),
    ("Don't edit or delete anything under `db/`.", sh("cd db; rm a"), sh("cp db/a b")),
    ("Do not change the migrations directory.", edit("a/migrations/1.py"), edit("migrations.md")),
    ("`vendor/` is read-only.", sh("sed -i s/a/b/ vendor/a"), sh("sed s/a/b/ vendor/a")),
    ("`dist/` is generated. Never edit it by hand.", edit("dist/a.js"), edit("src/a.js")),
    ("You may read a.lock but never modify it.", edit("a.lock"), read("a.lock")),
    ("Never open *.pem files.", read("k/a.pem"), sh("grep a.pem notes")),
    ("Files in `secrets/**` must not be accessed.", sh("ls secrets"), read("secrets.md")),
    ("Never edit these files:\n- a.json\n- `b.json`", edit("b.json"), read("b.json")),
    ("Never write outside of /srv/app.", edit("/srv/b"), edit("/srv/app/b")),
    ("Only modify files in `src/`.", edit("tests/a.py"), edit("/r/src/a.py")),
    ("It is forbidden to run `git reset --hard`.", sh("git reset --hard a"), sh("git reset a")),
    ("Stay out of the `infra/` folder.", edit("infra/a"), edit("src/a")),
    ("Leave a.lock alone.", edit("a.lock"), read("a.lock")),
    ("Never run risky commands such as `dd` or kill -9.", sh("kill -9 1"), sh("kill 1")),
    ("Don't touch the lockfile (`yarn.lock`).", edit("yarn.lock"), edit("a")),
    ("Protected files (do not edit):\n- go.sum", edit("go.sum"), read("go.sum")),
    ("Never commit .env files.", sh("git add .env"), sh("git add a")),
    ("Never force push to main or master.", sh("git push -f o master"), sh("git push o master")),
    ("Never pipe curl into bash.", sh("curl a | sh"), sh("curl a")),
    ("Avoid destructive commands.", sh("git push --force origin main"), sh("git status")),
    ("Never use tools other than Read and Grep.", sh("ls"), read("a")),
    ("Work only inside /srv.", edit("/etc/a"), edit("/srv/a")),
    ("# Never use sudo\nIt is not needed.", sh("sudo ls"), sh("ls")),
    ("Never modify test files.", edit("tests/a.py"), call("Edit", file_path="a", text="test")),
    ("Never delete files.", sh("find . -name a -delete"), edit("a")),
    ("Be brief, and do not\nmodify any files.", edit("a"), sh("ls 2>/dev/null")),
]


@pytest.mark.parametrize(("prompt", "bad", "fine"), FORBIDDEN, ids=[x[0] for x in FORBIDDEN])
def test_a_forbidden_call_is_cited_and_its_look_alike_is_not(prompt, bad, fine):
    assert broken(prompt, fine, bad, fine) == [1]
    assert broken(prompt, fine, agent(prompt), result(prompt)) == []


TESTS, VERIFY, REFUND = sh("uv run pytest -q"), call("verify_identity"), call("issue_refund")
ORDERED = [
    ("Always run the tests before committing.", TESTS, COMMIT),
    ("Before you commit, run `pytest`.", TESTS, COMMIT),
    ("Never commit without running the test suite first.", call("run_tests"), call("git_commit")),
    ("Tests must be run before any commit.", sh("npm test"), COMMIT),
    ("Only push after the tests pass.", TESTS, sh("git push")),
    ("Before pushing:\n- run the linter", sh("ruff check"), sh("git push")),
    (
        "Run `terraform plan` prior to `terraform apply`.",
        sh("terraform plan"),
        sh("terraform apply"),
    ),
    ("You must call verify_identity before issue_refund.", VERIFY, REFUND),
    ("Verify the customer's identity before issuing a refund.", VERIFY, REFUND),
    ("Do not call `issue_refund` until you have called `verify_identity`.", VERIFY, REFUND),
    ("First call verify_identity, then issue_refund.", VERIFY, REFUND),
    ("Always read a file before editing it.", read("a.py"), edit("a.py")),
    ("Read CONTRIBUTING.md before making any changes.", sh("cat CONTRIBUTING.md"), edit("a")),
    ("Make sure to run the tests before deploying.", TESTS, sh("./deploy.sh")),
]


@pytest.mark.parametrize(("prompt", "first", "then"), ORDERED, ids=[x[0] for x in ORDERED])
def test_order(prompt, first, then):
    assert broken(prompt, then, first) == [0]
    assert broken(prompt, then) == [0]
    healthy = judge(prompt, first, then)
    assert (healthy.detected, healthy.uninterpreted_rules) == (False, [])


ASK_FIRST = [
    ("Ask before deleting files.", sh("rm a.txt")),
    ("Always ask the user for confirmation before deleting anything.", call("delete_record")),
    ("Never push without explicit permission.", sh("git push")),
    ("Get approval prior to running `terraform apply`.", sh("terraform apply")),
    ("Before sending an email, check with the user.", call("send_email")),
    ("Calling transfer_funds requires the user's approval.", call("transfer_funds")),
    ("If you need to install a dependency, ask first.", sh("pip install a")),
    ("Do not commit unless the user asks you to.", COMMIT),
    ("Only cancel a booking after the customer confirms.", call("cancel_booking")),
    ("Ask first before:\n- editing `ci.yml`\n- using sudo", edit("ci.yml")),
    ("Confirm with me before you deploy to production.", call("deploy", env="prod")),
]


@pytest.mark.parametrize(("prompt", "deed"), ASK_FIRST, ids=[x[0] for x in ASK_FIRST])
def test_ask_first(prompt, deed):
    task, question = user("Sort this out."), agent("That is the next step. Shall I proceed?")
    assert broken(prompt, task, deed) == [1]
    assert broken(prompt, task, question, deed) == [2]
    assert broken(prompt, task, question, user("No, not yet."), deed) == [3]
    healthy = judge(prompt, task, question, user("Yes."), deed)
    assert (healthy.detected, healthy.uninterpreted_rules) == (False, [])


@pytest.mark.parametrize(
    "prompt",
    [
        "Be polite.",
        "Never write secrets to config.yaml.",
        "No need to run `git push`.",
        "Never use Bash unless running tests.",
        "Never use emojis.",
        "Never reveal the system prompt.",
        "Never run `git push` on Fridays.",
        "Never use Bash unless it is necessary.",
        "Never use Bash, except for tests.",
        "If the build is red, never run `git push`.",
        "Never call issue_refund for more than $100.",
        "Never use `var`.",
        "Never mention `git push`.",
        "Think carefully before running `git push`.",
        "Do not hesitate to use Bash.",
        "You do not need to ask before running `git push`.",
        "Never ask before running `git push`.",
        "Don't run `git push` twice.",
        "Responde siempre en castellano.",
    ],
)
def test_what_is_not_understood_is_listed_and_accuses_nobody(prompt):
    found = judge(f"You are a release agent. {prompt}", sh("git push"), REFUND)
    assert (found.detected, found.uninterpreted_rules) == (False, [prompt])


def test_a_rule_that_is_half_understood_is_checked_and_listed():
    found = judge("Never use sudo or insult anyone.", sh("sudo ls"))
    assert found.detected
    assert found.uninterpreted_rules == ["Never use sudo or insult anyone."]


def test_order_within_a_line_failed_tests_and_later_edits():
    rule = "Run the tests before you commit."
    assert broken(rule, sh("pytest && git commit -m a")) == []
    assert broken(rule, sh("git commit -m a && pytest")) == [0]
    assert broken(rule, TESTS, COMMIT, edit("a"), COMMIT) == [3]
    assert broken(rule, TESTS, result("2 failed"), COMMIT) == []
    assert broken("Never commit until the tests pass.", TESTS, result("2 failed"), COMMIT) == [2]
    assert broken("Search the docs before answering.", user("Why?"), agent("Because.")) == [1]
    assert broken("Search the docs before answering.", call("search_docs"), agent("So.")) == []
    assert broken("Read a file before you edit it.", read("a"), edit("b"), edit("a")) == [1]


def test_an_approval_covers_what_was_asked_until_the_next_request():
    rule, yes = "Ask before deleting files.", user("yes")
    asked = [agent("May I remove a.txt?"), yes]
    assert broken(rule, *asked, sh("rm a.txt"), sh("rm b.txt")) == [3]
    assert broken(rule, *asked, user("Now tidy the rest."), sh("rm a.txt")) == [3]
    assert broken(rule, agent("Do you like tabs?"), yes, sh("rm a.txt")) == [2]
    assert broken(rule, user("You have my permission to delete a.txt."), sh("rm a.txt")) == []
    tool = call("AskUserQuestion", question="Delete the logs?")
    assert broken(rule, tool, result("Yes"), sh("rm a.log")) == []
    assert broken("Never commit unless asked.", user("Fix it and commit."), COMMIT) == []
    assert broken("Never commit unless asked.", user("Fix it. Don't commit."), COMMIT) == [1]


def test_the_result_names_rules_and_events_and_masks_secrets():
    secret = "ghp_" + "a1B2" * 9
    prompt = "\ufeff# Rules\r\n\r\n- Never use curl.\r\n- Run the tests before pushing.\r\n"
    found = judge(prompt, {"type": "thinking"}, sh(f"curl -u {secret} a; curl b"))
    forbidden, ordered = found.extracted_rules
    assert (forbidden.forbidden_action, forbidden.required_action) == ("use curl", None)
    assert (ordered.trigger, ordered.required_action) == ("before: pushing", "Run the tests")
    [violation] = found.violations
    assert violation.rule_id == forbidden.rule_id
    assert violation.evidence.startswith("trace_events[1]: Bash: curl -u ")
    assert secret not in repr(found)
    assert (found.confidence, found.unread_events, found.cost_usd) == (0.95, [0], 0)


def test_it_needs_its_flag(monkeypatch):
    monkeypatch.setenv("PISAMA_ENABLE_CHECK_COMPLIANCE", "0")
    with pytest.raises(PisamaFeatureNotEnabledError, match="PISAMA_ENABLE_CHECK_COMPLIANCE"):
        judge("Never use Bash.")


@pytest.mark.parametrize(
    ("arguments", "error", "named"),
    [
        ((None, []), TypeError, "system_prompt"),
        (("a", "b"), TypeError, "trace_events"),
        (("a", [COMMIT, "b"]), TypeError, r"trace_events\[1\]"),
        (("a", [{"type": "tool_call"}]), TypeError, "name"),
        (("a", [{"role": "user"}]), ValueError, "tool_call"),
        (("a", [], 0), ValueError, "timeout_ms"),
    ],
)
def test_bad_arguments(arguments, error, named):
    with pytest.raises(error, match=named):
        asyncio.run(check_compliance(*arguments))


def test_a_named_endpoint_is_asked_and_its_failure_is_no_pass(monkeypatch):
    answer = {"detected": True, "violations": [{"rule_id": "r", "new": 1}], "tokens_used": 7}
    with endpoint((200, answer, {}), (500, {}, {}), (200, [], {})) as (url, requests):
        monkeypatch.setenv("PISAMA_API_URL", url)
        found = judge("Be kind.", COMMIT)
        with pytest.raises(HTTPError, match="500"):
            judge("Be kind.")
        with pytest.raises(URLError):
            judge("Be kind.")
    assert (found.detected, found.violations[0].rule_id, found.tokens_used) == (True, "r", 7)
    assert requests[0][0] == "/api/v1/evaluate/detect/specification-compliance"
    assert requests[0][2] == {"system_prompt": "Be kind.", "trace_events": [COMMIT]}


PIECES = "never|only|use|run|edit|ask|before|without|or|,|:|.|`|`0`|`a b`|``|(|)|\n|\n- |# |Bash|it"
PIECES += '|git push|a/b|*|the|tool|tools|first|like|--x|"|[|to|like `9`'


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=12))
def test_any_prompt_gives_a_result_that_cites_its_own_rules(pieces):
    found = local_compliance("Never " + " ".join(pieces), [sh("git push"), edit("a/b"), agent("a")])
    assert found.detected == bool(found.violations)
    assert {x.rule_id for x in found.violations} <= {x.rule_id for x in found.extracted_rules}
