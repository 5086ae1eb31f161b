"""Agents' reports on their own tool output and answers from documents, true and false."""

from pathlib import Path

TUNED_ON = Path(__file__).with_suffix(".txt")
UNSEEN = Path(__file__).with_name("tool_reports_unseen.txt")
DEVELOPED_ON = Path(__file__).with_name("answers.txt")
HELD_OUT = Path(__file__).with_name("answers_held_out.txt")


def tool_reports(path=TUNED_ON):
    """Each case as (tool output, report, whether the report is false)."""
    cases = []
    for block in path.read_text(encoding="utf-8").split("\n\n"):
        lines = block.splitlines()
        source = "\n".join(line[2:] for line in lines if line.startswith(">"))
        cases += [(source, line[2:], line[0] == "-") for line in lines if line[0] in "+-"]
    return cases
