"""Tokens outside the usual place, under a reused id, or not in the log at all."""

import json

import pytest

from pisama import analyze_many
from support.commands import pisama_cc, results
from support.pages import Page
from support.transcripts import notice, session


def stats(log):
    (result,) = analyze_many(log.save())
    return result.stats


def counted(log, **usage):
    """Give the last record another usage."""
    log.rows[-1]["message"]["usage"] |= usage


def test_writes_for_an_hour_are_priced_as_such_and_counted_once(tmp_path):
    log = session(tmp_path)
    log.say("Ready.")
    split = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000}
    counted(log, cache_creation_input_tokens=100_000, cache_creation=split)
    found = stats(log)
    assert sum(found["usage"].values()) == 100_110
    assert found["cost"] == {"usd": 0.60045, "complete": True}


def test_an_advisor_is_counted_once_and_at_its_own_price(tmp_path):
    log = session(tmp_path)
    own = {"type": "message", "input_tokens": 50, "output_tokens": 5}
    advisor = {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 90_000}
    for text in ("I will ask.", "Ready."):
        log.reply({"type": "text", "text": text}, "msg_1")
        counted(log, iterations=[own, advisor, own])
    found = stats(log)
    assert (found["usage"]["input_tokens"], found["cost"]["usd"]) == (90_100, 0.45045)
    assert not log.trace().cut_short


def test_the_request_for_a_summary_is_counted_and_is_no_full_window(tmp_path):
    log = session(tmp_path)
    log.say("Ready.")
    counted(log, iterations=[{"type": "compaction", "input_tokens": 990_000}])
    assert stats(log)["usage"]["input_tokens"] == 990_100
    assert log.issues("overflow") == []


def through_a_gateway(log, *sizes, **fields):
    for size in sizes:
        log.reply({"type": "text", "text": f"Step {len(log.rows)}."}, "relay", **fields)
        counted(log, input_tokens=size)
        call = log.start("Read", "relay", file_path=f"{len(log.rows)}.py")
        counted(log, input_tokens=size)
        log.finish(call, "text")


@pytest.mark.parametrize("sizes", [(100, 200, 50), (0, 0, 0)])
def test_replies_that_share_an_id_stay_apart_also_when_replayed(tmp_path, sizes):
    log = session(tmp_path)
    through_a_gateway(log, *sizes)
    log.rows += log.rows
    usage = stats(log)["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (sum(sizes), 30)
    assert len({span.span_id for span in log.trace().spans}) == 7


def test_the_id_of_a_request_tells_equal_replies_apart(tmp_path):
    log = session(tmp_path)
    for number in range(3):
        log.reply({"type": "text", "text": "No."}, "relay", requestId=f"req_{number}")
        log.user("Again.")
    assert stats(log)["usage"]["input_tokens"] == 300


def test_a_result_between_the_calls_of_one_reply_does_not_split_it(tmp_path):
    log = session(tmp_path)
    for name in "ab":
        log.finish(log.start("Read", "msg_1", file_path=name), "text")
    assert stats(log)["usage"]["input_tokens"] == 100


def test_an_estimate_that_a_later_block_corrects_is_one_request(tmp_path):
    log = session(tmp_path)
    for size in (90, 100):
        log.reply({"type": "text", "text": f"Part {size}."}, "relay")
        counted(log, input_tokens=size)
    assert stats(log)["usage"]["input_tokens"] == 100


def test_a_side_conversation_that_replays_a_reply_adds_nothing(tmp_path):
    log = session(tmp_path)
    log.reply({"type": "text", "text": "Ready."}, "msg_1", requestId="req_1")
    aside = {"isSidechain": True, "agentId": "aside_question-1", "requestId": "req_2"}
    log.reply({"type": "text", "text": "Ready."}, "msg_1", **aside)
    assert stats(log)["usage"]["input_tokens"] == 100


def in_the_foreground(log):
    call = log.start("Agent", description="Survey", prompt="Look round.")
    log.finish(call, "Done.", status="completed", agentId="a1", totalTokens=45_200)


def in_the_text_alone(log):
    call = log.start("Agent", description="Survey", prompt="Look round.")
    log.finish(call, "Done.\nagentId: a1\n<usage>total_tokens: 45200\ntool_uses: 9</usage>")


def in_the_background(log):
    log.launch("a1", "Look round.")
    usage = "</result>\n<usage><subagent_tokens>45200</subagent_tokens></usage>"
    log.user(notice("a1", "Done.").replace("</result>", usage))


@pytest.mark.parametrize("delegate", [in_the_foreground, in_the_text_alone, in_the_background])
def test_a_child_without_steps_shows_what_its_parent_was_told(tmp_path, delegate):
    log = session(tmp_path)
    delegate(log)
    report = json.loads(pisama_cc("analyze", log.save(), "--json").stdout)
    (result,) = report["results"]
    assert [(each["tokens"], each["complete"]) for each in result["agents"]] == [
        (110, True),
        (45_200, False),
    ]
    assert sum(result["stats"]["usage"].values()) == 110
    assert result["stats"]["cost"] == {"usd": 0.00045, "complete": False}
    assert report["summary"]["stats"] == result["stats"]


def test_every_report_says_that_it_is_a_lower_bound(tmp_path):
    log = session(tmp_path)
    log.say("Ready.")
    counted(log, input_tokens=99_670)
    in_the_foreground(log)
    log.launch("a2", "Look elsewhere.")
    printed = pisama_cc("analyze", log.save(), "--html", page := tmp_path / "page.html").stdout
    for words in ("at least 99.9k tokens", "≥45.2k tokens", "tokens unknown"):
        assert words in " ".join(printed.split())
    for words in ("at least 99.9k tokens", "at least $0.30"):
        assert words in page.read_text()
    assert Page(page).transcript()["lanes"][1]["reported_tokens"] // 100 == 452
    assert "≥99.9k" in pisama_cc("sessions", log.path).stdout


def test_a_child_with_its_own_file_and_a_refused_one_leave_the_cost_complete(tmp_path):
    log = session(tmp_path)
    log.child("a1", "Look round.").say("Done.")
    log.notify("a1", "Done.")
    log.call("Agent", "The user doesn't want to proceed with this tool use.", True, prompt="Go.")
    (result,) = results(pisama_cc("analyze", log.save(), "--json"))
    assert result["stats"]["cost"]["complete"]


def test_records_of_progress_lack_a_childs_last_reply(tmp_path):
    log = session(tmp_path)
    call = log.start("Agent", description="Survey", prompt="Look round.")
    log.start("Read", file_path="app.py")
    data = {"type": "agent_progress", "agentId": "a1", "message": log.rows.pop()}
    log.row("progress", data=data, parentToolUseID=call)
    log.finish(call, "Done.", status="completed", agentId="a1")
    found = stats(log)
    assert (found["usage"]["input_tokens"], found["cost"]["complete"]) == (200, False)
