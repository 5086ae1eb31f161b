"""The detectors of several agents need only the shared model."""

from datetime import datetime, timedelta, timezone

from pisama import analyze
from pisama._model import UNTIMED, Agent, AgentOutcome
from support.spans import call, run, says


def two_writers(timed):
    spans = [
        call("spawn_agent", task="Raise the limit."),
        call("spawn_agent", task="Raise the timeout."),
        call("edit_file", agent="a", path="config.py", old_str="LIMIT = 1", new_str="LIMIT = 9"),
        call("exec", agent="b", command="echo 'LIMIT = 1' > config.py"),
        says("The model is overloaded.", agent="a"),
    ]
    start = datetime(2026, 3, 1, tzinfo=timezone.utc)
    for second, span in enumerate(spans):
        span.start_time = start + timedelta(seconds=second) if timed else UNTIMED
    agents = [
        Agent("main"),
        Agent("a", parent_id="main", spawn_id=spans[0].span_id, outcome=AgentOutcome.FAILED),
        Agent("b", parent_id="main", spawn_id=spans[1].span_id),
    ]
    return analyze(run(*spans, agents=agents), ["write_conflict", "subagent_failure"])


def test_any_frameworks_sub_agents_are_judged():
    found = [(issue.type, issue.agents) for issue in two_writers(timed=True).issues]
    assert found == [("write_conflict", ["b", "a"]), ("subagent_failure", ["a"])]


def test_without_times_a_conflict_is_not_guessed():
    assert two_writers(timed=False).detector_assessments[0]["assessment"] == "abstained"
