"""An issue keeps its id while its session is still being written."""

import shutil
from pathlib import Path

from pisama import analyze
from support.commands import DEMO

SCRIPTED = Path(__file__).with_name("scripted")


def ids_as_it_grows(main, folder, shortest):
    """The ids of the issues of each kind, at each length of the main file."""
    shutil.copytree(main.with_suffix(""), folder / main.stem)
    lines, seen = main.read_bytes().splitlines(keepends=True), {}
    for length in range(shortest, len(lines) + 1):
        (folder / main.name).write_bytes(b"".join(lines[:length]))
        result = analyze(folder / main.name)
        for issue in result.issues:
            seen.setdefault(issue.type, set()).add(issue.id)
    return seen


def test_a_failure_that_is_told_again_keeps_its_id(tmp_path):
    assert (
        len(ids_as_it_grows(SCRIPTED / "background-error.jsonl", tmp_path, 20)["subagent_failure"])
        == 1
    )


def test_the_ids_of_the_demo_stay(tmp_path):
    seen = ids_as_it_grows(DEMO / "demo.jsonl", tmp_path, 7)
    assert {name: len(ids) for name, ids in seen.items()} == {
        "false_success": 1,
        "subagent_failure": 1,
        "write_conflict": 1,
    }
