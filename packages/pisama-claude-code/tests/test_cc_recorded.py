"""Sessions that the real CLI wrote; `recorded/record.py` has their scripts."""

from pathlib import Path

import pytest

from pisama import analyze

RECORDED = Path(__file__).parent / "recorded"
EXPECTED = {
    "brief-passed-down": {"runaway_delegation": "passed down whole"},
    "calls-as-text": {"unsupported_report": "tool calls as text"},
    "guard-at-work": {},
    "message-resumes": {},
    "message-to-nobody": {"undelivered_message": '"tester", which is the name of no agent'},
    "message-to-type": {"undelivered_message": "an agent type"},
    "mutual-wait": {"message_loop": '"api" and "ui" each wait'},
    "report-read": {},
    "report-unread": {"unsupported_report": "calc.py, money.py"},
    "same-wall": {"runaway_delegation": "3 times"},
    "stash-after-agent": {},
    "stash-popped-by-other": {"shared_git_state": '"fixer" took the stash of "widener"'},
    "stash-under-agent": {"shared_git_state": '"widener" ran git stash'},
    "tools-denied": {"subagent_failure": "lacked permission"},
    "turn-limit": {"subagent_failure": "ran out of turns"},
    "worktree-discarded": {"discarded_work": "uncommitted work on export.py"},
    "worktree-kept": {},
    "worktree-left": {},  # The CLI refuses both attempts.
    "worktree-left-by-session": {"worktree_escape": "changed text.py in the main checkout"},
}
DETECTORS = """subagent_failure write_conflict duplicate_work lost_result undelivered_message
    message_loop runaway_delegation unsupported_report team_lifecycle shared_git_state
    worktree_escape discarded_work empty_result"""


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*.jsonl")), ids=lambda path: path.stem)
def test_each_fault_gives_one_issue_and_each_twin_none(path):
    result, expected = analyze(path, DETECTORS.split()), EXPECTED[path.stem]
    assert not result.has_detector_errors
    assert sorted(issue.type for issue in result.issues) == sorted(expected)
    for issue in result.issues:
        assert expected[issue.type] in issue.summary
        for item in issue.evidence:
            record = Path(item["file"]).read_text().splitlines()[item["line"] - 1]
            assert item["span_ids"][0] in record
