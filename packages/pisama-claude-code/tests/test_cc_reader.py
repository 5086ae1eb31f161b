import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze, analyze_many, load_trace
from support.commands import DEMO, pisama, pisama_cc, results
from support.transcripts import Log, notice, session


@pytest.fixture
def lead(tmp_path):
    return session(tmp_path)


def stats(log):
    (result,) = analyze_many(log.save())
    return result.stats


def only_child(log):
    _, child = log.trace().agents
    return child


def calls_of(trace, agent):
    return [call.name for call in trace.calls if call.agent_id == agent.agent_id]


def test_a_reply_in_several_records_counts_once_with_its_largest_usage(lead):
    for tokens in (1, 40):
        lead.start("Read", batch="msg_1", file_path="a.py")
        lead.rows[-1]["message"]["usage"]["output_tokens"] = tokens
    counts = stats(lead)
    assert counts["tool_calls"] == 2
    assert (counts["usage"]["input_tokens"], counts["usage"]["output_tokens"]) == (100, 40)


def test_replayed_records_and_request_blobs_add_nothing(lead):
    lead.delegate("Look", "Look round.", "Seen.")
    lead.call("Bash", "Exit code 2", error=True, command="make")
    before = stats(lead)
    lead.rows += [*lead.rows, {**lead.rows[1], "type": "api-request-blob", "uuid": "other"}]
    assert stats(lead) == before
    assert (before["tool_calls"], before["tool_errors"], before["subagents"]) == (2, 1, 1)


def test_a_result_may_precede_its_call(lead):
    lead.call("Bash", "Exit code 2\nno rule", error=True, command="make")
    lead.rows[1:] = reversed(lead.rows[1:])
    (call,) = lead.trace().calls
    assert (call.line, call.result_line, call.exit_code) == (3, 2, 2)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "cancelled"),
        ("The user doesn't want to proceed with this tool use.", "blocked"),
        ("Permission to use Bash with command ls has been denied.", "blocked"),
        ("Exit code 1\nPermission to write has been denied", "error"),
    ],
)
def test_refusals_and_cancellations_are_told_from_faults(lead, text, status):
    lead.call("Bash", text, error=True, command="ls")
    assert lead.trace().calls[0].status == status


def test_inline_sidechains_are_matched_by_their_brief_not_their_order(lead):
    calls = [lead.start("Task", description=name, prompt=f"Do {name}.") for name in ("one", "two")]
    lead.common["isSidechain"] = True
    for name, tool in (("two", "Grep"), ("one", "Glob")):
        lead.user(f"Do {name}.", parentUuid=None)
        lead.start(tool)
        lead.rows[-1]["parentUuid"] = lead.rows[-2]["uuid"]
    lead.common["isSidechain"] = False
    for call in calls:
        lead.finish(call, "Done.")
    trace = lead.trace()
    assert {a.name: calls_of(trace, a) for a in trace.agents[1:]} == {
        "one": ["Glob"],
        "two": ["Grep"],
    }


def test_sibling_files_belong_to_the_session_that_they_name(lead):
    lead.delegate("Look", "Look round.", "Seen.")
    for agent_id, session_id in (("a2", "lead"), ("warm", "lead"), ("stranger", "other")):
        path = lead.path.with_name(f"agent-{agent_id}.jsonl")
        log = Log(path, lead.family, sessionId=session_id, isSidechain=True, agentId=agent_id)
        log.say("Ready.") if agent_id == "warm" else log.read("a.py")
    trace = lead.trace()
    found = [(agent.agent_id, agent.internal, calls_of(trace, agent)) for agent in trace.agents[1:]]
    assert found == [("a2", False, ["Read"]), ("warm", True, [])]


@pytest.mark.parametrize("with_file", [True, False])
def test_progress_records_stand_in_for_the_agent_file_and_never_double_it(lead, with_file):
    child = lead.child("a1", "Look round.")
    child.read("a.py")
    for row in child.rows:
        data = {"type": "agent_progress", "agentId": "a1", "message": row}
        lead.row("progress", data=data, parentToolUseID=lead.rows[1]["message"]["content"][0]["id"])
    if not with_file:
        lead.family["logs"].remove(child)
    trace = lead.trace()
    assert calls_of(trace, trace.agents[1]) == ["Read"]


def test_nested_agents_and_those_of_a_workflow_get_their_parent(lead):
    child = lead.child("a1", "Split the job.")
    child.launch("a2", "Do a part.")
    call = lead.start("Workflow", script="")
    lead.finish(call, "Workflow launched", status="async_launched", taskId="w1", runId="wf_1")
    folder = lead.path.with_suffix("") / "subagents" / "workflows" / "wf_1"
    Log(folder / "agent-a3.jsonl", lead.family, isSidechain=True, agentId="a3").read("a.py")
    Log(folder / "journal.jsonl", lead.family).row("started")
    parents = {agent.agent_id: agent.parent_id for agent in lead.trace().agents}
    assert parents == {"main": None, "a1": "main", "a2": "a1", "w1": "main", "a3": "w1"}
    assert len(list(analyze_many(lead.path.parent))) == 1


@pytest.mark.parametrize("route", ["user", "attachment", "TaskOutput", "file"])
def test_each_route_delivers_a_background_result(lead, route):
    lead.launch("a1", "Look round.")
    lead.enqueue("a1", "Seen <it>.")
    assert only_child(lead).result_id is None
    if route == "user":
        lead.user(notice("a1", "Seen <it>."))
    elif route == "attachment":
        lead.row(
            "attachment",
            attachment={"type": "queued_command", "prompt": notice("a1", "Seen <it>.")},
        )
    elif route == "TaskOutput":
        lead.call(route, "<status>completed</status><output>Seen <it>.</output>", task_id="a1")
    else:
        lead.bash("tail /var/tasks/a1.output")
    child = only_child(lead)
    assert (child.outcome, child.report, bool(child.result_id)) == ("completed", "Seen <it>.", True)


def test_a_quoted_marker_is_a_prompt(lead):
    lead.launch("a1", "Look round.")
    lead.user(f"What does this mean? {notice('a1', 'API Error: 500')}")
    assert only_child(lead).outcome == "unknown"


def test_a_separate_teammate_joins_the_lead_and_is_counted_once(lead):
    ann = lead.teammate("ann", separate=True)
    ann.read("a.py")
    trace = lead.trace()
    assert (trace.agents[1].separate, calls_of(trace, trace.agents[1])) == (True, ["Read"])
    assert [each.stats["tool_calls"] for each in analyze_many(lead.path.parent)] == [1, 1]


def test_a_teammate_is_found_in_the_project_to_which_the_lead_had_moved(lead):
    lead.common["cwd"] = "/home/dev/app/web"
    ann = lead.teammate("ann", separate=True)
    ann.path = lead.path.parent.with_name("-home-dev-app-web") / "ann.jsonl"
    assert only_child(lead).file == str(ann.path)


def test_a_namesake_from_another_day_is_not_joined(lead):
    lead.teammate("ann")
    lead.wait(86_400)
    Log(lead.path.with_name("ann.jsonl"), lead.family, teamName="crew", agentName="ann").say("Hi.")
    assert not only_child(lead).separate


def test_bad_lines_are_named_and_the_rest_is_read(lead):
    lead.read("a.py")
    lead.row("hologram")
    lead.bash("make")
    lines = lead.save().read_text().splitlines(keepends=True)
    lead.path.write_text("".join([lines[0], "{oops\n", *lines[1:-1], lines[-1][:40]]))
    trace = load_trace(lead.path)
    assert [warning.split(":")[1] for warning in trace.warnings] == ["2", "7"]
    assert [call.status for call in trace.calls] == ["ok", "in_progress"]
    assert (trace.cut_short, trace.metadata.custom["unknown_records"]) == (True, {"hologram": 1})


def test_gzip_a_bom_crlf_and_odd_characters_change_nothing(lead):
    lead.bash("cat notes", "one\u2028two \ud83d")
    data = b"\xef\xbb\xbf" + lead.save().read_bytes().replace(b"\n", b"\r\n")
    (packed := lead.path.with_suffix(".jsonl.gz")).write_bytes(gzip.compress(data))
    trace = load_trace(packed)
    assert (trace.warnings, trace.calls[0].output_text[:7]) == ([], "one\u2028two")


def test_a_file_without_a_conversation_still_gives_a_result(lead):
    lead.save().with_name("empty.jsonl").touch()
    lead.path.with_name("title.jsonl").write_text('{"type":"summary","summary":"T","leafUuid":"x"}')
    empty, _, title = analyze_many(lead.path.parent)
    assert (empty.status, title.title) == ("clean", "T")
    assert "empty" in empty.warnings[0]


def test_long_outputs_are_clipped_but_stay_distinct(lead):
    for middle in "ab":
        lead.bash("cat log", f"{'x' * 50_000}{middle}{'x' * 50_000}")
    first, second = (call.output_text for call in lead.trace().calls)
    assert len(first) < 7000
    assert first != second


def busy_session(folder):
    lead = session(folder)
    one, two = lead.child("a1", "Fix a.py."), lead.teammate("ann", separate=True)
    one.edit("a.py", "x", "y")
    two.bash("git stash && echo z > a.py")
    lead.call("TaskUpdate", "Updated task #1", taskId="1", status="completed")
    lead.send("ann", {"type": "shutdown_request"})
    lead.hear("ann", type="idle_notification")
    lead.call("TaskOutput", "<status>running</status>", task_id="a1")
    lead.notify("a1", "API Error: 500")
    lead.delegate("Look", "Read a.py.", "Seen.")
    return lead


def test_a_session_can_be_analysed_at_any_point_of_its_writing(tmp_path):
    lead = busy_session(tmp_path)
    data = lead.save().read_bytes()
    for size in range(data.index(b"\n"), len(data), 97):
        lead.path.write_bytes(data[:size])
        assert not analyze(lead.path).has_detector_errors


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from([None, 7, "", "x", [], {}, [1], {"type": 1}, True]))
def test_a_field_of_the_wrong_type_breaks_nothing(tmp_path_factory, place, value):
    lead = busy_session(tmp_path_factory.mktemp("run"))
    places = [slot for log in lead.family["logs"] for row in log.rows[1:] for slot in slots(row)]
    holder, key = places[place % len(places)]
    holder[key] = value
    result = analyze(lead.save())
    assert not result.has_detector_errors, json.dumps(result.detector_assessments)


@pytest.mark.parametrize("command", ["check", "analyze"])
def test_the_description_of_an_agent_is_no_skipped_file_and_no_run(command):
    run = pisama if command == "check" else pisama_cc
    assert (
        json.loads(run(command, DEMO, "--json", "--workers", 1).stdout)["summary"]["skipped"] == []
    )
    (named,) = results(run(command, next(DEMO.rglob("*.meta.json")), "--json"))
    assert "describes a sub-agent" in named["error"]["message"]
