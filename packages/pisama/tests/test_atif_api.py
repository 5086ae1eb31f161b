"""`analyze_atif` and `analyze_atif_batch`."""

import json
from pathlib import Path

import pytest

from pisama.agents import AtifAnalyzeResult, analyze_atif, analyze_atif_batch
from pisama.agents.atif import DEFAULT_API_URL
from support.commands import ROOT
from support.endpoint import endpoint
from support.service import HEALTHY, LOOPING, trajectory

NEXT = "trajectory.cont-1.json"


def lay_out(folder, files):
    for name, document in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(document))
    return folder


def received(requests):
    return [(path, headers["Authorization"], body) for path, headers, body in requests]


def names(results, folder):
    return [Path(result.source_path).relative_to(folder).as_posix() for result in results]


def test_a_healthy_run_has_true_counts(monkeypatch):
    monkeypatch.setenv("PISAMA_API_KEY", "names no service")
    result = analyze_atif(HEALTHY, api_url=DEFAULT_API_URL)
    assert (result.trace_id, result.atif_session_id, result.source_path) == ("notes", "notes", None)
    assert (result.span_count, result.total_tokens, result.total_duration_ms) == (6, 220, 1000)
    assert (result.has_failures, result.analysis_complete) == (False, True)
    assert (result.trajectory_score, result.task_completion_score) == (1.0, 1.0)
    assert "loop" in result.detectors_run
    assert AtifAnalyzeResult.from_response(json.loads(json.dumps(result.raw))) == result


def test_stated_totals_may_exceed_the_steps():
    result = analyze_atif(HEALTHY | {"final_metrics": {"total_prompt_tokens": 900}})
    assert (result.total_tokens, result.span_token_total) == (900, 220)


def test_process_and_outcome_are_scored_apart():
    looped = analyze_atif(LOOPING)
    assert [(each.detector, each.severity) for each in looped.failures] == [("loop", "high")]
    assert looped.score_breakdown == {"loop": looped.trajectory_score}
    assert looped.trajectory_score <= 0.4 and looped.task_completion_score == 1
    assert analyze_atif(ROOT / "examples/trajectory.json").task_completion_score < 0.5


@pytest.fixture
def continued(tmp_path):
    """A loop of which each file holds half."""
    half = ["cat notes.md"] * 3
    first = trajectory(*half, answer=None, continued_trajectory_ref=NEXT)
    second = trajectory(*half, session_id="more")
    del second["steps"][0]
    return lay_out(tmp_path, {"trajectory.json": first, NEXT: second})


def test_a_chain_is_one_run_with_a_result_for_each_file(continued):
    first, second = results = analyze_atif_batch(continued)
    assert names(results, continued) == ["trajectory.json", NEXT]
    assert (first.failure_count, second.failure_count) == (0, 1)
    assert (first.total_tokens, second.total_tokens, second.atif_session_id) == (330, 330, "more")
    assert first.client_resolved_trajectory_refs == [NEXT] and first.analysis_complete
    whole = analyze_atif(continued / "trajectory.json")
    assert (whole.failure_count, whole.total_tokens, whole.analysis_complete) == (1, 660, True)


def test_each_file_is_reported_once(continued):
    given = [continued / NEXT, continued, continued / NEXT, HEALTHY, HEALTHY]
    assert [result.failure_count for result in analyze_atif_batch(given)] == [1, 0, 0, 0]


def test_a_missing_continuation_is_no_clean_result(continued):
    (continued / NEXT).unlink()
    result = analyze_atif(continued / "trajectory.json")
    assert (result.analysis_complete, result.task_completion_score) == (False, 0.5)
    assert result.remaining_unresolved_trajectory_refs == [NEXT]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["agent/trajectory.json", "b/trajectory.json", "c.json"], ["agent/trajectory.json"]),
        (["b/trajectory.json", "a/agent/trajectory.json", "c.json"], None),
        (["b.json", "a.json", NEXT, "trajectory.summarization-1.json"], ["a.json", "b.json"]),
        ([], []),
    ],
)
def test_the_files_of_a_folder(tmp_path, files, expected):
    results = analyze_atif_batch(str(lay_out(tmp_path, dict.fromkeys(files, HEALTHY))))
    assert names(results, tmp_path) == (sorted(files[:2]) if expected is None else expected)


@pytest.mark.parametrize(
    ("reference", "said"),
    [
        ("gone.json", "missing"),
        ("trajectory.json", "cycle"),
        ("../outside.json", "leaves"),
        ("link", "leaves"),
        ("/outside.json", "must be relative"),
    ],
)
def test_a_bad_link_is_refused(tmp_path, reference, said):
    linking = HEALTHY | {"continued_trajectory_ref": reference}
    lay_out(tmp_path, {"run/trajectory.json": linking, "outside.json": HEALTHY})
    (tmp_path / "run/link").symlink_to(tmp_path / "outside.json")
    with pytest.raises(ValueError, match=said):
        analyze_atif_batch(tmp_path / "run")


def test_bad_input_is_named(tmp_path):
    lay_out(tmp_path, {"outside.json": HEALTHY, "run/a.json": HEALTHY})
    (tmp_path / "run/b.json").symlink_to(tmp_path / "outside.json")
    with pytest.raises(ValueError, match="escapes"):
        analyze_atif_batch(tmp_path / "run")
    for version in ("ATIF-v2.0", "ATIF-v1.99", None):
        with pytest.raises(ValueError, match="schema_version"):
            analyze_atif(HEALTHY | {"schema_version": version})
    with pytest.raises(FileNotFoundError):
        analyze_atif(tmp_path / "gone.json")
    with pytest.raises(TypeError, match="source"):
        analyze_atif_batch(3)


def test_a_service_gets_a_token_and_each_file(continued):
    answer = {
        "trace": {"topology_complete": False, "unresolved_trajectory_refs": [NEXT]},
        "diagnosis": {"detection_status": "complete", "all_detections": [{"category": "loop"}]},
    }
    with endpoint((200, {"access_token": "token"}, {}), *[(200, answer, {})] * 2) as (
        url,
        requests,
    ):
        first, second = analyze_atif_batch(continued, api_url=url, api_key="key", project_id="p")
    login, *analyses = received(requests)
    assert login == ("/api/v1/auth/token", None, {"api_key": "key", "scope": "full"})
    assert analyses == [
        ("/api/v1/atif/analyze", "Bearer token", {"trajectory": document, "project_id": "p"})
        for document in (json.loads((continued / n).read_text()) for n in ("trajectory.json", NEXT))
    ]
    assert (first.analysis_complete, second.analysis_complete) == (True, False)
    assert (first.has_failures, first.failures[0].detector, first.raw) == (True, "loop", answer)


def test_an_empty_key_sends_none(monkeypatch):
    monkeypatch.setenv("PISAMA_API_KEY", "key")
    with endpoint((200, {}, {})) as (url, requests):
        assert not analyze_atif(HEALTHY, api_url=url, api_key="").analysis_complete
    assert received(requests) == [("/api/v1/atif/analyze", None, {"trajectory": HEALTHY})]
