"""Chooses the parts of the transcripts that `show` prints."""

from collections import defaultdict
from pathlib import Path

from pisama import Issue, TraceError, load_trace
from pisama.plugin import MAIN_AGENT, Span, excerpt
from pisama.plugin.commands import Screen, count, local_time, print_heading, warn
from pisama_claude_code._show.conversation import Conversation, Mark, is_readable

_TITLE = 80
_MOST_FILES = 4
_MOST_PLACES_IN_A_FILE = 8


def show_issue(issue: Issue, around: int, *, full: bool) -> None:
    screen = Screen()
    conversation = Conversation(screen, full=full)
    marks: dict[str, list[Mark]] = defaultdict(list)
    for item in issue.evidence:
        if item["file"] and item["line"]:
            marks[item["file"]].append(Mark(item["line"], item["description"], item["excerpt"]))
    most_files, most_places = (None, None) if full else (_MOST_FILES, _MOST_PLACES_IN_A_FILE)
    left_out = sum(map(len, marks.values()))
    print_heading(screen, issue)
    for file in list(marks)[:most_files]:
        shown = marks[file][:most_places]
        left_out -= len(shown)
        screen.line()
        try:
            _print_file(screen, conversation, Path(file), shown, around)
        except TraceError as error:
            warn(str(error))
    screen.line()
    screen.paragraph(f"Fix: {issue.recommendation}", "  ", "green")
    if left_out:
        screen.line((f"  … and {count(left_out, 'more place')} (--full)", "dim"))
    else:
        _say_if_clipped(screen, conversation)


def show_transcript(file: Path, line: int | None, around: int, *, full: bool) -> None:
    screen = Screen()
    conversation = Conversation(screen, full=full)
    if line is None:
        _print_file(screen, conversation, file, [], None)
    else:
        _print_file(screen, conversation, file, [Mark(line)], around)
    _say_if_clipped(screen, conversation)


def _print_file(
    screen: Screen, conversation: Conversation, file: Path, marks: list[Mark], around: int | None
) -> None:
    trace = load_trace(file)
    for warning in trace.warnings:
        warn(warning)
    spans = [span for span in trace.spans if span.file == trace.file]
    _require_lines(file, spans, marks)
    # Older logs hold a sub-agent's steps in its parent's file.
    agent_at = {line: span.agent_id for span in spans for line in (span.result_line, span.line)}
    marks_by_agent: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        marks_by_agent[agent_at.get(mark.line, MAIN_AGENT)].append(mark)
    screen.line((str(file), "bold cyan"))
    for agent in trace.agents:
        steps = [span for span in spans if span.agent_id == agent.agent_id and is_readable(span)]
        if steps and (not marks or agent.agent_id in marks_by_agent):
            name = agent.label if agent.parent_id else trace.metadata.title
            when = local_time(steps[0].start_time) if steps[0].timed else ""
            screen.paragraph(
                " · ".join(filter(None, [when, excerpt(name or "", _TITLE)])), "", "dim"
            )
            conversation.print_steps(steps, marks_by_agent[agent.agent_id], around)


def _require_lines(file: Path, spans: list[Span], marks: list[Mark]) -> None:
    last = max((span.result_line or span.line or 0 for span in spans), default=0)
    if not last:
        raise TraceError(f"{file}: the session has no steps")
    for mark in marks:
        if not 1 <= mark.line <= last and not mark.note:
            raise TraceError(f"{file}:{mark.line}: no step there; the last is on line {last}")


def _say_if_clipped(screen: Screen, conversation: Conversation) -> None:
    if conversation.has_clipped:
        screen.line(("  Long texts are shortened (--full).", "dim"))
