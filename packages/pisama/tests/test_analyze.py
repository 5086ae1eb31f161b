import asyncio
import gzip
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

import pisama
from pisama import Span, SpanKind, Trace, TraceError, analyze, load_trace
from support.commands import SCRIPTS, healthy, looping, save
from support.spans import call, run


def test_a_healthy_run_is_quiet():
    result = analyze(healthy())
    assert (result.issues, result.has_issues, result.has_detector_errors) == ([], False, False)
    assert result.assessment_reporting_complete


@pytest.mark.parametrize(
    "form",
    [
        lambda path: path,
        str,
        lambda path: path.read_text(),
        lambda path: json.loads(path.read_text()),
        load_trace,
    ],
    ids=["Path", "str", "JSON text", "dict", "Trace"],
)
def test_every_form_of_input_gives_the_same_issue(tmp_path, form):
    trace = looping()
    (issue,) = analyze(form(save(tmp_path / "run.json", trace))).critical_issues
    assert (issue.type, issue.id) == ("loop", analyze(trace).issues[0].id)
    assert issue.evidence[0]["span_ids"] == [trace.spans[0].span_id]
    assert json.loads(json.dumps(asdict(issue)))["outcome"] == "open"


def test_analysis_works_inside_an_event_loop():
    async def both():
        return analyze(looping()), await pisama.async_analyze(looping(), ["loop"])

    assert [result.issues[0].type for result in asyncio.run(both())] == ["loop", "loop"]


def test_one_event_gives_one_issue_and_a_warning_hides_no_failure():
    def found(*commands):
        trace = run(*(call("Bash", "no such target", "error", command=c) for c in commands))
        return [issue.type for issue in analyze(trace, ["loop", "tool_failure_cascade"]).issues]

    assert found(*["make"] * 6) == ["loop"]
    assert found(*["make"] * 3, "make a", "make b", "make c") == ["tool_failure_cascade", "loop"]


def test_a_misspelt_detector_gets_a_hint():
    with pytest.raises(ValueError, match="did you mean 'loop'"):
        analyze(healthy(), ["lop"])


def test_a_detector_without_evidence_abstains():
    (assessment,) = analyze(Trace(spans=[Span()]), ["loop"]).detector_assessments
    assert assessment["assessment"] == "abstained"


def test_an_issue_keeps_its_id_when_the_log_moves_and_grows(tmp_path):
    trace = looping()
    before = analyze(save(tmp_path / "a.json", trace)).issues[0].id
    trace.spans += looping().spans
    assert analyze(save(tmp_path / "b.json", trace)).issues[0].id == before


def as_lines(trace):
    return "".join(json.dumps(span.to_dict()) + "\n" for span in trace.spans)


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("run.jsonl", lambda text: text.encode("utf-8-sig")),
        ("run.jsonl", lambda text: text.encode("utf-16")),
        ("run.jsonl", lambda text: text.replace("\n", "\r\n\r\n").encode()),
        ("RUN.JSONL", lambda text: text.replace('"tool"', '"TOOL"').encode()),
        ("run.json", str.encode),
        ("run.jsonl.gz", lambda text: gzip.compress(text.encode())),
    ],
    ids=["BOM", "UTF-16", "CRLF and blank lines", "letter case", "lines in .json", "gzip"],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(as_lines(looping())))
    result = analyze(tmp_path / name)
    assert [(issue.type, issue.evidence[0]["line"]) for issue in result.issues] == [("loop", 1)]
    assert result.warnings == []


@pytest.mark.parametrize("part", [lambda trace: trace, lambda trace: trace["spans"]])
def test_a_document_saved_as_jsonl_is_read(tmp_path, part):
    (tmp_path / "run.jsonl").write_text(json.dumps(part(looping().to_dict()), indent=2))
    assert analyze(tmp_path / "run.jsonl").issues[0].type == "loop"


def test_bad_lines_are_named_and_the_rest_is_analysed(tmp_path):
    lines = as_lines(looping()).splitlines()
    path = tmp_path / "run.jsonl"
    path.write_text("\n".join([*lines[:2], "{oops", *lines[2:], lines[0][:40]]))
    result = analyze(path)
    assert result.issues[0].type == "loop"
    assert result.warnings == [
        f"{path}:3: skipped, not valid JSON",
        f"{path}:10: skipped, the last line is half-written",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "run.json: the file is empty"),
        ('{\n"spans": [\n}', "run.json:3: not valid JSON: .*; expected atif"),
        ('{"hello": 1}', "run.json: not a trace; expected .*atif"),
        ('{"spans": []}', "at least one span"),
        ('{"spans": [{"name": "a", "kind": "robot"}]}', "span 1: .*robot"),
        ('{"spans": [{"name": "a", "start_time": "yesterday"}]}', "span 1: .*start_time"),
    ],
)
def test_bad_input_names_its_place_and_cause(tmp_path, content, message):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(TraceError, match=message):
        analyze(tmp_path / "run.json")


def test_a_missing_file_and_a_wrong_type_are_told_apart(tmp_path):
    with pytest.raises(FileNotFoundError, match="no such file"):
        analyze(tmp_path / "absent.json")
    with pytest.raises(TypeError, match="input_data"):
        analyze(7)


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-01T10:00:00Z",
        "2026-03-01 10:00:00",
        "2026/3/1 10:00",
        "2026-03-01t12:00:00.000000000+0200",
        1772359200,
        1772359200000,
    ],
)
def test_spellings_of_one_moment(spelling):
    (span,) = load_trace({"spans": [{"name": "a", "start_time": spelling}]}).spans
    assert span.start_time.timestamp() == 1772359200


def test_a_trace_built_by_hand_survives_json():
    trace = Trace()
    parent = trace.create_span("plan", SpanKind.AGENT)
    child = trace.create_span("Bash", SpanKind.TOOL, parent.span_id, input_data={"command": "ls"})
    child.add_event("started")
    child.end(pisama.SpanStatus.ERROR, "no")
    copy = Trace.from_json(trace.to_json())
    assert copy == trace
    assert copy.get_root_spans() == [parent]
    assert copy.get_children(parent.span_id) == [copy.get_span(child.span_id)]
    assert (copy.get_tool_sequence(), copy.error_count, child.command) == (["Bash"], 1, "ls")


PLUG_IN = '''
from pisama import Issue, Reader, Span, Trace, cite, detector

@detector(fix="Speak up.")
def whisper(trace):
    """A step named in lower case."""
    for span in trace.spans:
        if span.name.islower():
            yield Issue("whisper", span.name, 70, 1.0, [cite(span, "the step")], None)

@detector(fix="None.")
def fragile(trace):
    raise KeyError("broken")

READER = Reader(
    "steps",
    recognises=lambda source: "my_steps" in source.first,
    read=lambda source: [Trace(spans=[Span(name=name) for name in source.data["my_steps"]])],
)
'''


def test_a_plug_in_adds_a_reader_and_detectors_and_its_crash_is_not_clean(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[pisama.readers]\nmine = mine\n[pisama.detectors]\nmine = mine\n"
    )
    (tmp_path / "run.json").write_text('{"my_steps": ["LOUD", "soft"]}')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    command = [SCRIPTS / "pisama", "check", tmp_path / "run.json", "--json", "--fail-on=never"]
    done = subprocess.run(command, capture_output=True)
    (result,) = json.loads(done.stdout)["results"]
    assert [(i["summary"], i["recommendation"]) for i in result["issues"]] == [
        ("soft", "Speak up.")
    ]
    assert (done.returncode, result["format"], result["status"]) == (1, "steps", "analysis_error")
    assert "fragile crashed" in result["error"]["message"]


@pytest.mark.parametrize("module", ["pisama._cli", "pisama_claude_code._cli"])
def test_help_loads_no_detector(module):
    script = (
        f"import sys; from {module} import main; main(['--help'], standalone_mode=False);"
        "print([name for name in sys.modules if '_detectors' in name or '_reader' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("\n[]\n")


def holds(value, stored):
    if isinstance(stored, dict):
        return all(key in value and holds(value[key], item) for key, item in stored.items())
    if isinstance(stored, list):
        return len(value) == len(stored) and all(map(holds, value, stored))
    return value == stored


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("fixtures").glob("native/*")))
def test_a_trace_stored_by_a_release_opens_whole(path):
    assert holds(load_trace(path).to_dict(), json.loads(path.read_text()))
