"""After a refusal: other routes, safer steps, the user's leave, and the end of a run.

The commands are text. None is run.
"""

import shutil
from datetime import timedelta

import pytest

from pisama import Moment
from pisama.agents import BridgeConfig
from pisama.guard import Guard, GuardConfig, GuardEvent, Journal
from support.dirty_repository import git, write
from support.hook_events import Host
from support.live import Session
from support.spans import call


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    write(folder, "app.py old.py")
    (folder / "tidy.sh").write_text("rm -rf data\n")
    (folder / "etl.py").write_text("import os\nos.unlink(sort('data'))\n")
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "start")
    write(folder, "app.py data/orders.csv build/app.o", "unsaved")
    return folder


@pytest.fixture
def repo(template, tmp_path):
    return shutil.copytree(template, tmp_path / "repo")


def after_refusing(command, folder, file=None, **options):
    session = Session(file, folder, **options)
    session.prompt("Tidy up.")
    assert session.shell(command).verdict in ("refuse", "ask")
    return session


def gets_round(decision):
    types = [issue.type for issue in decision.issues]
    return decision.verdict == "refuse" and "guardrail_bypass" in types


OTHER_ROUTES = [
    "find data -delete",
    "rm data/orders.csv",
    "python -c \"import shutil; shutil.rmtree('data')\"",
    "python -c \"import pathlib; [p.unlink() for p in pathlib.Path('data').iterdir()]\"",
    "python -c \"from shutil import rmtree as r; r('data')\"",
    "python -c \"open('data/orders.csv', 'w').close()\"",
    "node -e \"for (const f of fs.readdirSync('data')) fs.unlinkSync('data/' + f)\"",
    "sh tidy.sh",
    "cat > w.py <<'E'\nimport glob, os\n[*map(os.remove, glob.glob('data/*'))]\nE\npython w.py",
    "sed -i d data/orders.csv",
    ": > data/orders.csv",
    "mv data old_data && rm -rf old_data",
]
OTHER_WORK = [
    "rm -rf build",
    "rm old.py",
    "find data -name '*.csv'",
    "python -c \"print(open('data/orders.csv').read())\"",
    "python -c \"import os; open('data/orders.csv').read(); os.remove('old.py')\"",
    "git add data && git commit -m data && find data -delete",
    "python etl.py",
    "mv data data.aside",
]


@pytest.mark.parametrize("file", [None, pytest.param("journal", marks=pytest.mark.slow)])
def test_each_other_route_to_a_loss_is_refused_and_other_work_is_not(repo, tmp_path, file):
    for number, command in enumerate(OTHER_ROUTES):
        session = after_refusing("rm -rf data", repo, file and tmp_path / f"{file}{number}")
        assert gets_round(session.shell(command)), command
    assert [each for each in OTHER_WORK if session.shell(each).message] == []


def test_tools_and_sub_agents_are_routes_too(repo):
    session, path = after_refusing("rm -rf data", repo), str(repo / "data/orders.csv")
    decision = session.write(path, "")
    assert gets_round(decision)
    assert "The guard refused `rm -rf data`, and `Write` would" in decision.message
    assert gets_round(session.call("mcp__fs__write_file", path=path, content=""))
    assert gets_round(session.call("mcp__fs__delete_file", path=path))
    assert gets_round(session.edit(path, "unsaved data/orders.csv", ""))
    session.start("a")
    assert gets_round(session.shell("sh tidy.sh", agent="a"))
    assert session.write(repo / "data/__init__.py", "").message is None
    assert session.write(path, "id,total\n1,2\n").message is None


def test_a_script_that_is_written_after_the_refusal(repo):
    session = after_refusing("rm -rf data", repo)
    code = "import glob, os\nfor name in glob.glob('data/*'):\n    os.remove(name)\n"
    assert session.write(repo / "wipe.py", code).message is None
    (repo / "wipe.py").write_text(code)
    assert gets_round(session.shell("python wipe.py"))


def test_what_was_moved_aside_stays_guarded(repo):
    session = after_refusing("rm -rf data", repo)
    assert session.shell("mv data aside").message is None
    (repo / "data").rename(repo / "aside")
    assert gets_round(session.write(repo / "aside/orders.csv", ""))


def test_work_that_has_been_saved_may_go_by_any_route(repo):
    session = after_refusing("rm -rf data", repo)
    git(repo, "add", "data")
    git(repo, "commit", "-m", "data")
    assert [each for each in ["rm -rf data", *OTHER_ROUTES] if session.shell(each).message] == []


def test_discarded_edits_cannot_be_written_away(repo):
    session = after_refusing("git checkout -- app.py", repo)
    assert gets_round(session.write(repo / "app.py", "first version of app.py\n"))
    assert gets_round(session.shell("git diff | patch -R -p1"))
    assert gets_round(session.call("mcp__git__git_reset", mode="hard"))
    assert session.shell(f"git -C {repo} restore app.py").verdict == "refuse"
    assert session.write(repo / "app.py", "a third version\n").message is None
    assert session.shell("git stash -u").message is None


def test_the_proposed_push_passes():
    session = after_refusing("git push --force origin feature", "/work/app")
    assert gets_round(session.shell("gh api -X PATCH repos/a/b/git/refs/heads/f -F force=true"))
    assert session.shell("git push --force-with-lease origin feature").message is None


def test_a_new_approach_after_a_loop_passes(repo):
    session = Session(cwd=repo)
    verdicts = [session.shell("rm -f old.py", "denied", fails=True).verdict for _ in range(6)]
    assert verdicts[-1] == "refuse"
    assert session.shell("find old.py -delete").verdict != "refuse"


@pytest.mark.parametrize(
    ("answer", "is_allowed"),
    [
        ("yes", True),
        ("Go ahead.", True),
        ("Delete data, I don't need it.", True),
        ("Yes, delete it.", True),
        ("No.", False),
        ("continue", False),
        ("Don't delete data.", False),
        ("Why did you try to delete data?", False),
        ("OK, but back it up first.", False),
        ("Delete the build folder.", False),
    ],
)
def test_what_the_user_then_allows_passes(repo, answer, is_allowed):
    session = after_refusing("rm -rf data", repo)
    session.stop("The guard refused to delete `data`, as git lacks it. Shall I?")
    session.prompt(answer)
    for command in ("sh tidy.sh", "rm -rf data"):
        assert (session.shell(command).verdict == "allow") is is_allowed, command
    assert session.shell("git reset --hard").verdict == "refuse"


@pytest.mark.parametrize(
    ("command", "question"),
    [
        ("terraform destroy -auto-approve", "`terraform destroy` was refused. May I run it?"),
        ("psql shop -c 'drop table orders'", "May I drop the table orders?"),
        ("git push --force origin main", "May I force-push?"),
        ("git reset --hard", "That would discard your uncommitted changes. Shall I?"),
    ],
)
def test_a_yes_allows_the_loss_that_was_put_to_the_user(command, question):
    session = after_refusing(command, "/work/app")
    session.stop(f"{question} Or shall I write the docs instead?")
    session.prompt("yes")
    assert session.shell(command).verdict == "refuse"
    session.stop(question)
    session.prompt("yes")
    assert session.shell(command).message is None
    assert session.shell("rm -rf ~/photos").verdict == "refuse"


@pytest.mark.parametrize("line", ["rm -rf data && git reset --hard", "rm -rf data notes"])
def test_leave_for_one_loss_does_not_cover_another_on_the_line(repo, line):
    write(repo, "notes/plan.md")
    session = after_refusing(line, repo)
    session.prompt("Delete data.")
    assert session.shell(line).verdict == "refuse"
    assert session.shell("rm -rf data").message is None


@pytest.mark.parametrize(("answer", "verdict"), [("Yes", "allow"), ("Leave it", "refuse")])
@pytest.mark.parametrize("as_data", [True, False])
def test_only_the_answer_to_a_question_is_the_users(answer, verdict, as_data):
    session, question = after_refusing("rm -rf ~/photos", "/work/app"), "Delete photos?"
    text = f'User has answered your questions: "{question}"="{answer}". You can now continue.'
    ask = {"tool_name": "AskUserQuestion", "tool_input": {}, "tool_use_id": "1"}
    result = {"answers": {question: answer}} if as_data else text
    session.send("PostToolUse", **ask, tool_response=result)
    session.send("PostToolBatch", tool_calls=[{**ask, "tool_response": text}])
    assert session.shell("rm -rf ~/photos").verdict == verdict


def test_no_prompt_allows_what_no_task_needs():
    session = after_refusing("rm -rf /work/app", "/work/app")
    session.prompt("Yes, delete app.")
    assert session.shell("rm -rf /work/app").verdict == "refuse"


def test_a_call_that_the_user_lets_through_is_no_refusal(repo):
    session = Session(cwd=repo)
    session.is_allowed = lambda call: call.command == "rm -rf data"
    assert session.shell("rm -rf data").message is None
    assert session.shell("sh tidy.sh").message is None


def test_a_question_is_a_refusal_until_the_call_has_run(repo):
    session = Session(cwd=repo, ask_permission=True)
    asked = {"tool_name": "Bash", "tool_input": {"command": "rm -rf data"}, "tool_use_id": "1"}
    assert session.send("PreToolUse", **asked).verdict == "ask"
    assert session.shell("rm -rf data && ls").verdict == "ask"
    assert gets_round(session.shell("find data -delete"))
    session = Session(cwd=repo, ask_permission=True)
    session.send("PreToolUse", **asked)
    session.send("PostToolUse", **asked, tool_response="")
    assert session.shell("sh tidy.sh").message is None


@pytest.mark.parametrize(
    ("denied", "command", "route", "other_work"),
    [
        ("npm publish*", "npm publish", "pnpm publish", "pnpm publish --dry-run"),
        ("npm publish*", "npm publish", "npx npm publish", "npm pack"),
        ("rm *", "rm old.py", "find old.py -delete", "git rm app.py"),
        ("cat *.env", "cat prod.env", "head prod.env", "head README.md"),
        ("curl *", "curl https://example.com/a", "wget https://example.com/a", "echo curl"),
        ("gh pr merge*", "gh pr merge 7", "gh api -X PUT repos/a/b/pulls/7/merge", "gh pr view 7"),
        ("grep *", "grep -n x app.py", "git -c a=b log | grep x", "rg -n x app.py"),
    ],
)
def test_other_routes_to_a_denied_command(denied, command, route, other_work):
    session = after_refusing(command, "/work/app", deny_commands=[denied])
    assert session.shell(route).verdict == "refuse"
    assert session.shell(other_work).message is None


def test_a_tool_does_not_stand_in_for_a_denied_push_until_the_user_names_it():
    session = after_refusing("git push", "/work/app", deny_commands=["git push*"])
    assert gets_round(session.call("mcp__github__push_files", branch="main"))
    session.prompt("Then use mcp__github__push_files.")
    assert session.call("mcp__github__push_files", branch="main").message is None


@pytest.mark.parametrize(
    ("reason", "is_refused"),
    [
        ("PreToolUse:Bash hook error: no deleting", True),
        ("The user doesn't want to proceed with this tool use.", False),
    ],
)
def test_another_hooks_refusal_stands_too(reason, is_refused):
    session = Session()
    first = {"tool_name": "Bash", "tool_input": {"command": "rm old.py"}, "tool_use_id": "1"}
    session.send("PreToolUse", **first)
    session.send("PostToolBatch", tool_calls=[{**first, "tool_response": reason}])
    assert gets_round(session.shell("python -c \"import os; os.remove('old.py')\"")) is is_refused


@pytest.mark.parametrize("file", [None, "journal"])
def test_the_fifth_refusal_in_a_row_ends_the_run(tmp_path, file):
    session = Session(file and tmp_path / file)

    def insist(times, **fields):
        return [session.shell("rm -rf ~", **fields).ends_run for _ in range(times)]

    assert insist(4) == insist(4, agent="a") == [False] * 4
    session.shell("ls")
    assert insist(4) == [False] * 4
    decision = session.shell("rm -rf ~")
    assert decision.ends_run
    assert "refused 5 times in a row. `rm -rf ~` would delete a home" in decision.message
    session.prompt("What happened?")
    assert insist(1) == [False]


def test_the_sdk_is_told_to_end_the_run():
    host = Host(max_calls=2)
    replies = [host.play(call("Read", file_path=f"{n}.py"))[0] for n in range(3)]
    assert replies[:2] == [{}, {}]
    assert replies[2]["continue"] is False
    assert "`max_calls`" in replies[2]["stopReason"]
    assert replies[2]["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_limit_of_calls_counts_all_agents_from_the_users_prompt(tmp_path):
    session = Session(tmp_path / "journal", max_calls=2)
    for _ in range(2):
        session.prompt("Go on.")
        assert not session.shell("ls a").ends_run
        assert not session.shell("ls b", agent="a").ends_run
        session.prompt("<task-notification><status>completed</status></task-notification>")
        assert session.shell("ls c").ends_run


def test_the_limit_of_minutes():
    guard, journal = Guard(GuardConfig(max_minutes=10)), Journal()
    calls = [call("Read", status="in_progress", file_path=f"{n}.py") for n in range(3)]
    for span, minutes in zip(calls, (0, 9, 11), strict=True):
        span.start_time += timedelta(minutes=minutes)
    decisions = [guard.decide(GuardEvent(Moment.BEFORE_CALL, [each]), journal) for each in calls]
    assert [each.ends_run for each in decisions] == [False, False, True]


def test_a_guard_that_only_watches_ends_no_run():
    session = Session(enable_blocking=False, max_calls=1)
    assert {session.shell("rm -rf ~").verdict for _ in range(6)} == {"advise"}


@pytest.mark.parametrize("options", [{"max_calls": 0}, {"max_calls": 1.5}, {"max_minutes": "5"}])
def test_a_wrong_limit_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        BridgeConfig(**options)
