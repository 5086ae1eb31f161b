"""What was not understood never reads as clean, and a file is read however it was saved."""

import asyncio
import gzip
import json
import tracemalloc
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import Trace, TraceError, analyze, analyze_many, load_trace
from pisama._readers._zstd import zstd
from pisama.agents import PisamaEvaluator
from pisama.plugin import Source, parse_time

USER, ANSWER = {"role": "user", "content": "Fix it."}, {"role": "assistant", "content": "Done."}
CODEX = {"type": "response_item", "payload": {"type": "message", **USER}}
MODEL_SPAN = {"span_id": "a", "attributes": {"gen_ai.operation.name": "chat"}}
NOT_UNDERSTOOD = {
    "one unknown call": [
        USER,
        {"role": "assistant", "content": [{"type": "toolRun", "x": 1}]},
        ANSWER,
    ],
    "calls under an unknown key": [
        USER,
        ANSWER | {"usedTools": [], "functionCalls": [{"name": "a"}]},
    ],
    "text under an unknown key": [USER, *[{"role": "assistant", "said": "x"}] * 3],
    "unknown records": [USER, *[{"event": "step", "n": 1}] * 5, ANSWER],
    "unknown parts": [USER, *[{"role": "assistant", "content": [{"type": "act", "do": "x"}]}] * 5],
    "unknown lines of a rollout": [CODEX, *[{"type": "step", "payload": {}}] * 3],
    "an unknown tool span": [MODEL_SPAN, {"span_id": "b", "attributes": {"my.tool.args": "x"}}],
    "another tracer's spans": {"spans": [{"name": "run_tests", "meta": {"error": 1}}]},
    "unknown events": [{"kind": "MessageEvent", "id": 1}, *[{"kind": "StepEvent"}] * 3],
    "values that are no records": [CODEX, 1, 2, 3],
}


@pytest.mark.parametrize("name", NOT_UNDERSTOOD)
def test_the_result_is_incomplete(name, tmp_path):
    (path := tmp_path / "run.json").write_text(json.dumps(NOT_UNDERSTOOD[name]))
    (result,) = analyze_many(tmp_path)
    assert result.status == "analysis_error"
    for given_as in (path, Trace.from_json(load_trace(path).to_json())):
        analysis = analyze(given_as)
        assert analysis.has_detector_errors and result.error["message"] in analysis.warnings
    evaluation = asyncio.run(PisamaEvaluator().evaluate(path))
    assert (evaluation.passed, evaluation.verdict) == (False, "unknown")


def test_a_stray_record_is_counted_and_no_more():
    (trace,) = [load_trace([{"run": 7}, USER, ANSWER])]
    assert trace.metadata.custom["unknown_records"] == {"run": 1}
    assert not analyze(trace).has_detector_errors


def test_records_that_only_share_a_key_with_a_format_are_no_trace():
    for records in ([{"start_time": 1, "job": "a"}] * 3, [{"$set": {"a": 1}}] * 3):
        with pytest.raises(TraceError, match="not a trace"):
            load_trace(records)


def test_an_atif_step_from_an_unknown_source_gets_a_warning():
    steps = [{"step_id": 1, "source": "agent.", "message": "Done."}]
    trace = load_trace({"schema_version": "ATIF-v1.7", "agent": {"name": "a"}, "steps": steps})
    assert "`source` is 'agent.'" in trace.warnings[0]


def test_a_line_skipped_after_the_last_run_is_reported(tmp_path):
    (path := tmp_path / "runs.jsonl").write_text(json.dumps({"spans": [{"name": "a"}]}) + '\n{"sp')
    assert "runs.jsonl:2: skipped" in analyze(path).warnings[0]


@pytest.mark.parametrize("name", ["a.jsonl.zst", "A.JSONL.GZ", "a.jsonl", "a.gz"])
@pytest.mark.parametrize("pack", [zstd.compress, gzip.compress, bytes])
def test_compression_is_told_by_content(name, pack, tmp_path):
    (tmp_path / name).write_bytes(pack(f"{json.dumps(CODEX)}\n".encode() * 2))
    assert [result.format for result in analyze_many(tmp_path)] == ["codex"]


def test_damaged_zstandard_is_refused(tmp_path):
    (path := tmp_path / "a.jsonl.zst").write_bytes(zstd.compress(b"{}")[:4] + b"\xff" * 40)
    with pytest.raises(TraceError, match=r"a\.jsonl\.zst: cannot be read"):
        load_trace(path)


def test_indented_records_keep_their_lines_around_other_output(tmp_path):
    first, second = (json.dumps(each, indent=2) for each in (USER, ANSWER))
    (path := tmp_path / "out.jsonl").write_text(f"{first}\n[info] a print\nand more\n{second}\n")
    trace = load_trace(path)
    assert [span.line for span in trace.spans] == [1, 7]
    assert trace.warnings == [f"{path}:5: skipped, not valid JSON"]


@pytest.mark.slow
def test_a_large_array_is_not_parsed_whole(tmp_path):
    record = {"rows": [{"n": n} for n in range(500)]}
    (path := tmp_path / "big.json").write_text(json.dumps([record] * 800))
    tracemalloc.start()
    try:
        assert sum(each == record for _, each in Source(path).records(dict)) == 800
        assert tracemalloc.get_traced_memory()[1] < 3 * path.stat().st_size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        "Tue, 03 Feb 2026 09:14:00 +0000",
        "Tue, 03 Feb 2026 04:14:00 EST",
        "Tue Feb 03 2026 10:14:00 GMT+0100 (Central European Standard Time)",
        "Tue Feb  3 09:14:00 2026",
        "February 3, 2026 9:14 AM",
        "03-Feb-2026 09:14",
        "03.02.2026 09:14:00",
        "20260203T091400Z",
        "2026-02-03T10:14:00+01:00[Europe/Paris]",
    ],
)
def test_a_time_as_people_write_it(text):
    assert parse_time(text) == datetime(2026, 2, 3, 9, 14, tzinfo=timezone.utc)


@pytest.mark.parametrize("text", ["03/02/2026 09:14:00", "09:14", "Tuesday", "May", "3 days", ""])
def test_a_time_that_needs_a_guess_is_none_outside_a_log(text):
    assert parse_time(text) is None


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("0123456789/.-:+ TZFebGM,(", max_size=30))
def test_any_text_gives_a_time_with_a_zone_or_none(text):
    moment = parse_time(text)
    assert moment is None or moment.utcoffset() is not None


def timed(*times):
    return load_trace([USER | {"timestamp": time} for time in times])


def test_the_other_dates_of_a_log_settle_the_order():
    trace = timed("03/02/2026 09:14:00", "13/02/2026 09:14:00")
    assert (trace.spans[0].start_time.month, trace.warnings) == (2, [])
    trace = timed("03/02/2026 09:14:00", "03/13/2026 09:14:00")
    assert (trace.spans[0].start_time.month, trace.warnings) == (3, [])


def test_an_order_that_stays_open_keeps_the_steps_together_and_says_so():
    trace = timed("03/02/2026 23:59:00", "04/02/2026 00:01:00")
    assert trace.spans[1].start_time - trace.spans[0].start_time == timedelta(minutes=2)
    (warning,) = trace.warnings
    assert "`03/02/2026 23:59:00`" in warning and "day first" in warning


def test_a_time_that_is_not_read_gets_a_warning():
    (warning,) = timed("teatime", "dusk").warnings
    assert "`teatime` is not read as a time" in warning
