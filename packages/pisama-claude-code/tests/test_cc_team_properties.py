"""Whatever agents do, the rules on teams give no error and cite real records."""

import random
from pathlib import Path

import pytest

from pisama import analyze_many
from support.transcripts import CWD, STALE, Log, session

RULES = """discarded_work duplicate_work empty_result lost_result message_loop runaway_delegation
    shared_git_state subagent_failure team_lifecycle undelivered_message worktree_escape
    write_conflict"""
TREE = f"{CWD}/.claude/worktrees/a1"
COMMANDS = [
    "git stash",
    "git stash pop",
    "git checkout",
    "git checkout main",
    "git checkout -- ",
    "git restore",
    "git reset --hard",
    "git add a.py && git commit -m a",
    "git worktree add",
    "git worktree add -b a ../a",
    "git worktree remove",
    f"git worktree remove -f {TREE} && git branch -D a",
    f"rm -rf {TREE}",
    f"cd {CWD} && echo 1 > a.py",
]
OUTPUTS = ["", "Saved working directory", "Switched to branch", "[a 9d01f3a] a", " M a.py"]
REPORTS = ["Done.", ":", "Let me look.", "API Error: 500", "My review is above.", "It is stuck."]


def act(chance, log):
    old, new = chance.sample(["one", "two", ""], 2)
    steps = [
        lambda: log.bash(chance.choice(COMMANDS), chance.choice(OUTPUTS)),
        lambda: log.edit("a.py", old, new, chance.choice(["", "", STALE])),
        lambda: log.write(chance.choice(["a.py", ".claude/worktrees/a1/b.py"]), new),
        lambda: log.call(chance.choice(["EnterWorktree", "ExitWorktree"]), "Discarded 1 file."),
        lambda: log.say(chance.choice(REPORTS)),
        lambda: log.user("Go on."),
        lambda: log.send(chance.choice(["a1", "a2", "nobody"]), "Send your findings."),
    ]
    chance.choices(steps, weights=[5, 4, 3, 1, 2, 1, 1])[0]()


@pytest.mark.parametrize("seed", range(25))
def test_random_teams_and_sessions(tmp_path, seed):
    chance, lead = random.Random(seed), session(tmp_path)
    other = Log(lead.path.with_name("other.jsonl"), lead.family)
    other.user("Tidy up.")
    isolated = lead.child("a1", "Fix task 1 in a.py.", isolation="worktree")
    isolated.common["cwd"] = isolated.rows[0]["cwd"] = TREE
    logs = [lead, other, isolated, lead.child("a2", "Fix task 1 in a.py.")]
    for _ in range(60):
        act(chance, chance.choice(logs))
        if chance.random() < 0.05:
            lead.notify(chance.choice(["a1", "a2"]), chance.choice(REPORTS))
    results = list(analyze_many(lead.save().parent, detectors=RULES.split()))
    assert [result.error for result in results] == [None, None]
    issues = [issue for result in results for issue in result.issues]
    assert len({issue.id for issue in issues}) == len(issues) > 0
    for item in (item for issue in issues for item in issue.evidence):
        record = Path(item["file"]).read_text().splitlines()[item["line"] - 1]
        assert item["span_ids"][0] in record or "enqueue" in record
