import json
import shutil

import pytest

from pisama.plugin import parse_time
from support.commands import pisama_cc, results
from support.histories import (
    forked,
    lessons,
    projects,
    record_at,
    request,
    started,
    waits,
    waits_for_ever,
)
from support.transcripts import CWD

# The list prices of Claude Opus 4.6 from April 2026, in dollars a token.
READ, WRITE, WRITE_FOR_AN_HOUR = 0.5e-6, 6.25e-6, 10e-6
APRIL = 40


def each_day(folder, write, days=range(APRIL, APRIL + 3)):
    for day in days:
        write(log := started(folder, day))
        log.save()
    return folder


def stalling(seconds=300, tool="Bash", **arguments):
    return lambda log: waits(log, seconds, tool, **arguments)


def idling(log, seconds=7_200, **second):
    request(log, written=300_000 // 2, for_an_hour=True)
    log.wait(seconds)
    request(log, **{"read": 10_000, "written": 141_000, "for_an_hour": True, **second})


def growing(log, start=205_000, requests=40):
    for number in range(requests):
        request(log, read=start + number * 10_000, written=1_000)


def test_the_json_has_the_counts_of_analyze_and_proof_from_every_session(tmp_path):
    each_day(tmp_path, waits_for_ever)
    done = pisama_cc("insights", tmp_path, "--json", "--workers", 1)
    assert json.loads(done.stdout)["schema_version"] == 1
    (project,) = json.loads(done.stdout)["projects"]
    analysed = json.loads(pisama_cc("analyze", tmp_path, "--json", "--workers", 1).stdout)
    assert (project["name"], project["folders"], project["sessions"]) == ("app", [CWD], 3)
    assert project["stats"] == analysed["summary"]["stats"]
    (lesson,) = (each for each in project["lessons"] if each["type"] == "recurring_finding")
    assert {item["file"] for item in lesson["evidence"]} == {r["file"] for r in analysed["results"]}
    seen = lesson["details"]
    assert (seen["sessions"], seen["first_seen"][:10], seen["last_seen"][:10]) == (
        3,
        "2026-04-10",
        "2026-04-12",
    )


def test_an_id_survives_new_sessions_and_moved_logs_and_can_be_ignored(tmp_path):
    first = each_day(tmp_path / "first", stalling(command="git status"))
    lesson_id = lessons(first)["stall"]["id"]
    moved = shutil.move(each_day(first, stalling(command="ls"), [1, 99]), tmp_path / "moved")
    assert lessons(moved)["stall"]["id"] == lesson_id
    done = pisama_cc("insights", moved, "--ignore", lesson_id, "--workers", 1)
    assert ("No lessons" in done.stdout, done.stderr) == (True, "")


def test_a_stall_is_measured_from_its_lines_and_a_night_counts_for_half_an_hour(tmp_path):
    each_day(tmp_path, stalling(command="git status"))
    each_day(tmp_path, stalling(40_000, command="git status"), [50])
    lesson = lessons(tmp_path)["stall"]
    waited = []
    for item in lesson["evidence"]:
        lines = item["line"], item["data"]["result_line"]
        start, end = (parse_time(record_at(item["file"], line)["timestamp"]) for line in lines)
        waited.append(min((end - start).total_seconds(), 1_800))
    assert lesson["details"]["seconds"] == sum(waited) == 3 * 300 + 1_800
    assert "likely" in lesson["summary"] and "permission prompt" in lesson["summary"]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("git diff --stat | head -5", "Bash(git diff:*)"),
        ("rtk git log -3 2>&1", "Bash(rtk git log:*)"),
        ("git -C /srv/app status", "Bash(git -C /srv/app status:*)"),
        ("gh pr view 12", "Bash(gh pr view:*)"),
        ("git add -A", None),
        ("git status && git checkout .", None),
        ("sed -n 1,5p a.py", None),  # The rule would allow `sed -i` too.
        ("find . -name a.py", None),
        ("cat a > b", None),
        ("git -c core.pager=sh log", None),
        ("cat $(ls)", None),
    ],
)
def test_an_allow_rule_is_proposed_only_for_reading(tmp_path, command, rule):
    lesson = lessons(each_day(tmp_path, stalling(command=command)))["stall"]
    assert lesson["details"]["allow_rules"] == ([rule] if rule else [])
    assert (rule or "Notification") in lesson["recommendation"]
    assert lesson["details"]["instruction"] is None


@pytest.mark.parametrize(
    "call",
    [
        stalling(command="npm test"),
        stalling(command="rtk test npm test"),
        stalling(command="git commit -m x"),
        stalling(command="sleep 290; ls"),
        stalling(command="tail -f app.log"),
        stalling(command="until grep -q ok log; do true; done"),
        stalling(command="find / -name a.py"),
        stalling(command="cd ~ && grep -r needle"),
        stalling(command="ssh host ls"),
        stalling(tool="Grep", pattern="needle", path="/"),
        stalling(tool="AskUserQuestion"),
        stalling(60, command="git status"),
        stalling(command="ls", result="The user doesn't want to proceed", error=True),
    ],
)
def test_a_call_that_may_take_long_is_no_stall(tmp_path, call):
    assert "stall" not in lessons(each_day(tmp_path, call))


@pytest.mark.parametrize(("other", "stalls"), [("git log", 3), ("npm test", None)])
def test_calls_that_wait_together(tmp_path, other, stalls):
    def both(log):
        calls = [log.start("Bash", command=command) for command in ("git status", other)]
        log.wait(400)
        for call in calls:
            log.finish(call, "ok")

    lesson = lessons(each_day(tmp_path, both)).get("stall")
    assert (lesson and lesson["details"]["occurrences"]) == stalls


def test_an_expired_cache_costs_its_rewriting_less_a_read(tmp_path):
    lesson = lessons(each_day(tmp_path, idling))["idle_cache"]
    tokens = 0
    for item in lesson["evidence"]:
        lines = item["data"]["previous_line"], item["line"]
        before, after = (record_at(item["file"], line)["message"]["usage"] for line in lines)
        tokens += before["cache_creation_input_tokens"] - after["cache_read_input_tokens"]
    assert tokens == 3 * 140_000
    assert lesson["details"]["usd"] == pytest.approx(tokens * (WRITE_FOR_AN_HOUR - READ))
    assert "/compact" in lesson["recommendation"]


@pytest.mark.parametrize(
    "change",
    [
        {"seconds": 1_800},
        {"read": 150_000, "written": 1_000},
        {"model": "claude-opus-4-5"},
        {"read": 0, "written": 90_000},
    ],
    ids=["within its life", "read", "another model", "compacted"],
)
def test_other_writes_are_not_put_down_to_idling(tmp_path, change):
    assert lessons(each_day(tmp_path, lambda log: idling(log, **change))) == {}


@pytest.mark.parametrize(("pauses", "is_advised"), [(1, False), (6, True)])
def test_a_longer_life_is_advised_only_where_it_would_have_paid(tmp_path, pauses, is_advised):
    def pausing(log):
        request(log, written=150_000)
        for _ in range(pauses):
            log.wait(600)
            request(log, written=150_000)

    lesson = lessons(each_day(tmp_path, pausing))["idle_cache"]
    assert lesson["details"]["usd"] == pytest.approx(3 * pauses * 150_000 * (WRITE - READ))
    assert ("ENABLE_PROMPT_CACHING_1H" in lesson["recommendation"]) is is_advised


def test_a_large_context_costs_what_was_read_beyond_200k_and_a_fork_repeats_none(tmp_path):
    growing(log := started(tmp_path, APRIL))
    fork = forked(log)
    growing(fork, start=700_000, requests=5)
    log.save()
    lesson = lessons(tmp_path)["large_context"]
    beyond = [
        record_at(item["file"], line)["message"]["usage"]["cache_read_input_tokens"] - 199_000
        for item in lesson["evidence"]
        for line in range(item["data"]["first_line"], item["line"] + 1)
    ]
    assert len(beyond) == 45
    assert lesson["details"]["usd"] == pytest.approx(sum(beyond) * READ)


def test_a_fork_and_a_backup_count_nothing_twice(tmp_path):
    for day in range(APRIL, APRIL + 3):
        log = started(tmp_path / "live", day)
        waits(log, 300, command="git status")
        idling(log)
        log.save()
    (alone,) = projects(tmp_path)
    forked(log).user("Try another way.")
    log.save()
    shutil.copytree(tmp_path / "live", tmp_path / "backup")
    (project,) = projects(tmp_path)
    assert project["stats"] == alone["stats"]
    for before, after in zip(alone["lessons"], project["lessons"], strict=True):
        for key in ("sessions", "occurrences", "seconds", "usd"):
            assert before["details"][key] == after["details"][key]


def test_each_type_of_sub_agent_has_its_cost_and_failures(tmp_path):
    def delegating(log):
        child = log.child("a1", "Map the code.", subagent_type="Explore")
        request(child, written=100_000)
        log.notify("a1", "Going on.")
        log.delegate("Review", "Review it.", "API Error: 529 Overloaded", subagent_type="critic")

    (project,) = projects(each_day(tmp_path, delegating))
    usd = pytest.approx(3 * (100_000 * WRITE + 10 * 25e-6))
    assert project["subagents"] == [
        {
            "type": "Explore",
            "runs": 3,
            "failed": 0,
            "tokens": 300_030,
            "usd": usd,
            "complete": True,
        },
        {"type": "critic", "runs": 3, "failed": 3, "tokens": 0, "usd": 0, "complete": False},
    ]
    assert [lesson["summary"] for lesson in project["lessons"]] == [
        "3 of 3 `critic` sub-agents failed: API Error: 529 Overloaded"
    ]


def test_a_constant_mistake_outranks_a_few_dollars_and_the_screen_is_short(tmp_path):
    each_day(tmp_path, lambda log: (idling(log), waits_for_ever(log)), range(APRIL, APRIL + 12))
    screen = pisama_cc("insights", tmp_path, "--workers", 1).stdout
    assert screen.startswith("app: 12 sessions, 2026-04-")
    assert screen.index("can never end") < screen.index("The cache expired")
    assert "last seen" in screen and "fixed" not in screen
    assert len(screen.splitlines()) <= 25
    assert "more: --top" in pisama_cc("insights", tmp_path, "--workers", 1, "--top", 1).stdout


def test_new_and_gone_are_told_against_the_period_before(tmp_path):
    period = ["--since", "2026-04-10", "--until", "2026-04-19"]
    each_day(tmp_path, stalling(command="git status"), [31, 32, 33])
    each_day(tmp_path, idling, [40, 41, 49])
    each_day(tmp_path, idling, [29, 50])  # Just outside both periods.
    (project,) = projects(tmp_path, *period)
    assert (project["sessions"], project["earlier_sessions"]) == (3, 3)
    assert [(each["type"], each["details"]["trend"]) for each in project["lessons"]] == [
        ("idle_cache", "new")
    ]
    screen = pisama_cc("insights", tmp_path, "--workers", 1, *period).stdout
    assert "3 of 3 sessions in the period before, then 0 of 3" in screen

    # One sighting makes no lesson, and is enough to disprove "new" and "gone".
    each_day(tmp_path, idling, [34])
    each_day(tmp_path, stalling(command="git status"), [42])
    (project,) = projects(tmp_path, *period)
    assert project["gone"] == []
    assert ["trend" in each["details"] for each in project["lessons"]] == [False]


def test_until_includes_its_day(tmp_path):
    each_day(tmp_path, idling)
    arguments = tmp_path, "--until", "2026-04-11"
    assert len(results(pisama_cc("analyze", "--json", "--workers", 1, *arguments))) == 2
    assert pisama_cc("sessions", *arguments).stdout.count("The work of") == 2


@pytest.mark.parametrize("command", ["insights", "analyze", "sessions"])
def test_an_empty_period_names_the_filter(tmp_path, command):
    log = started(tmp_path, APRIL)
    done = pisama_cc(command, log.save(), "--since", "2026-04-12", "--until", "2026-04-20")
    assert (done.exit_code, "in the period since 2026-04-1" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "3d", "--until", "7d"], "is not before"),
        (["--until", "soon"], "--until takes a date"),
        (["--since", "9999-12-31"], "in the period"),
        (["--apply", "a", "--json"], "only one of"),
        (["--yes"], "goes with --apply"),
    ],
)
def test_wrong_usage_is_explained(tmp_path, arguments, message):
    done = pisama_cc("insights", started(tmp_path, APRIL).save(), *arguments)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_broken_file_is_named_and_loses_no_lesson(tmp_path):
    each_day(tmp_path, idling)
    (tmp_path / "projects" / "-home-dev-app" / "broken.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    done = pisama_cc("insights", tmp_path, "--workers", 1)
    assert (done.exit_code, "broken.jsonl" in done.stderr) == (1, True)
    assert "The cache expired" in done.stdout


def test_secrets_and_control_codes_are_not_printed(tmp_path):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    for day in range(3):
        log = started(tmp_path, day, f"/srv/\x1b[31m/{secret}")
        waits(log, 300, command=f"git -C /srv/{secret} status")
        log.bash("git push", f"To https://dev:{secret}@example.com/acme/app.git")
        log.save()
    for form in ([], ["--json"]):
        done = pisama_cc("insights", tmp_path, "--workers", 1, *form)
        assert "waited" in done.stdout
        assert secret not in done.output and "\x1b" not in done.output
