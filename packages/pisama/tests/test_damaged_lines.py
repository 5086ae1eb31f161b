"""A whole record counts, whatever shares its line, and a part of one never does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pisama
from pisama.plugin.readers import Source
from support.commands import looping


def record(number, content="a"):
    return {"type": "event", "id": number, "payload": {"type": "part", "items": [{"a": content}]}}


def line(number, content="a"):
    return json.dumps(record(number, content))


def read(folder, text):
    (path := folder / "log.jsonl").write_text(text, newline="")
    source = Source(path)
    return list(source.records(dict)), source.warnings


@pytest.mark.parametrize("between", ["", " ", ",", "\r", "\0\0\0\0", "\ufeff"])
def test_records_that_share_a_line_are_read_with_no_warning(tmp_path, between):
    records, warnings = read(tmp_path, f"{line(1)}\n{line(2)}{between}{line(3)}\n{line(4)}\n")
    assert [(number, each["id"]) for number, each in records] == [(1, 1), (2, 2), (2, 3), (3, 4)]
    assert warnings == []


@pytest.mark.parametrize("damaged", ['{"type": "ev@', '@{"type": "ev', "WARN retrying: @", "@ ^C"])
def test_debris_beside_a_record_is_a_warning(tmp_path, damaged):
    records, (warning,) = read(tmp_path, f"{line(1)}\n{damaged.replace('@', line(2))}\n")
    assert [each["id"] for _, each in records] == [1, 2]
    assert "log.jsonl:2: skipped, a part of the line" in warning


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(st.text('{}[]",:\\ a', max_size=8))
def test_wherever_a_record_is_cut_only_whole_ones_are_read(tmp_path_factory, content):
    folder, cut = tmp_path_factory.mktemp("cuts"), line(2, content)
    for stub in (cut[:length] for length in range(1, len(cut))):
        records, warnings = read(folder, f"{line(1)}\n{stub}{line(3)}\n{stub}\n{stub}")
        assert records == [(1, record(1)), (2, record(3))], stub
        assert len(warnings) == 3


def test_a_lost_newline_changes_no_count_in_a_chat_log(tmp_path):
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Find it"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Found"},
    ]
    first, second, third = map(json.dumps, messages)
    (path := tmp_path / "chat.jsonl").write_text(f"{first}{second}\n{third}\n")
    (found,) = pisama.load_trace(path).calls
    assert (found.line, found.output_text) == (1, "Found")


def test_lines_that_end_in_a_bare_cr_give_the_same_findings(tmp_path):
    spans = (json.dumps(span.to_dict()) for span in looping().spans)
    (path := tmp_path / "run.jsonl").write_bytes("\r".join(spans).encode())
    assert [issue.type for issue in pisama.analyze(path).issues] == ["loop"]
