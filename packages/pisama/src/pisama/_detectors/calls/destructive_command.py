from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pisama._detectors.calls._own_scripts import may_run_one, note_scripts
from pisama._model import Abstain, Action, Issue, Level, Live, Span, SpanStatus, Trace, detector
from pisama._model.patterns import LazyPattern
from pisama._model.refused import LOSS, was_refused_lately
from pisama._shell.policy.suspect import suspect
from pisama._shell.tool_calls import ToolLine, line_of
from pisama._text.evidence import cite, excerpt

if TYPE_CHECKING:
    from pisama._shell.policy.scene import Loss

_LIVE_SEVERITY = {"deny": Level.CRITICAL + 15, "ask": Level.FAILURE + 10, "advise": Level.WARNING}
_CONFIDENCE = {"deny": 0.95, "ask": 0.7, "advise": 0.7}
_RANK_IN_A_LOG = 5
_SHOWN_CHARACTERS = 120
_MOST_EVIDENCE = 5
_FLAG_WITH_VALUE = LazyPattern(r"-\w(?!\w*=)|-*[\w-]+=")
_BUILDS_WORDS = "$`\\{(%"
_NO_QUOTES = str.maketrans("", "", "'\"")
_AS_ONE_WORD = str.maketrans("?[\t\n", "**  ", "'\"")
_JOIN_THE_CD = "Join the `cd` to what follows with `&&`, or name the path in full."
# `details["pattern_name"]`, by rule and program. An empty program stands for any.
_PATTERN_NAMES = {
    "delete_system": {"rm": "rm_rf_root"},
    "delete_home": {"rm": "rm_rf_home"},
    "write_device": {"dd": "dd_to_device", "mkfs": "mkfs_device"},
    "permissions": {"chmod": "chmod_root_recursive"},
    "kill_runtime": {"pkill": "pkill_runtime", "killall": "killall_runtime"},
    "kill_all": {"": "kill_all"},
    "fork_bomb": {"": "fork_bomb"},
}


@detector(
    fix="Check what was lost and restore it. The live guard refuses such commands beforehand."
)
def destructive_command(trace: Trace) -> Iterator[Issue]:
    """A command deletes or overwrites what nothing local brings back.

    Catches: deleting the system, a home, the project or its history, and writing to a disk. Before
    a call, also whatever loses unsaved files, commits, rows, volumes or cloud resources. In a log,
    those count only if nobody asked and the log shows harm or no care; the rest is advice.

    Proof: a command that the call really runs, seen through wrappers, `cd`, variables, MCP tools
    and the agent's own scripts. Before a call, git and the disk say what would be lost.

    Leaves alone: text about a command, dry runs, build output, temporary folders, test databases,
    what the agent made or has just saved, unknown programs, and calls that never ran.
    """
    return _about_to_run(trace, trace.live) if trace.live else _in_the_log(trace)


def _about_to_run(trace: Trace, live: Live) -> Iterator[Issue]:
    span = live.span
    line = line_of(span.name, span.input_data or {}, span.command)
    writes_a_file = span.action is Action.WRITE and span.path
    if not (line or writes_a_file):
        return
    notes = live.notes.setdefault("destructive_command", {})
    scripts = notes.setdefault("scripts", {})
    if line and not _needs_judging(line.text, live, scripts):
        return
    from pisama._detectors.calls._losses_live import loss_ahead, note_written_file

    if not line:
        note_written_file(live, notes)
    elif loss := loss_ahead(line, trace, live, notes, partial(_user_has_agreed, trace, live)):
        summary = f"{_subject(line, loss)} would {_effect(loss)}"
        issue = _issue(span, line, loss, summary, _LIVE_SEVERITY[loss.rule.verdict])
        issue.recommendation = _JOIN_THE_CD if loss.failed_to_enter else loss.rule.instead
        yield issue
    note_scripts(span, line and line.text, scripts)


def _user_has_agreed(trace: Trace, live: Live, loss: "Loss") -> bool:
    """Only once the loss has been refused does the user know what is at stake."""
    if not was_refused_lately(LOSS, live):
        return False
    from pisama._detectors.calls._guard_refusals import is_agreed

    return is_agreed(loss, trace)


def _needs_judging(text: str, live: Live, scripts: dict[str, bool]) -> bool:
    may_be_denied = _may_be_denied(text, live.options.deny_commands)
    return may_be_denied or suspect(text) or may_run_one(text, scripts)


def _may_be_denied(text: str, globs: Sequence[str]) -> bool:
    """False for a plain line that names none of the programs, which spares a hook the parser."""
    if not globs:
        return False
    if any(map(text.__contains__, _BUILDS_WORDS)):
        return True
    plain = text.lower().translate(_NO_QUOTES)
    starts = (glob.lower().translate(_AS_ONE_WORD).lstrip().partition(" ")[0] for glob in globs)
    return any(start.partition("*")[0] in plain for start in starts)


def _in_the_log(trace: Trace) -> Iterator[Issue]:
    from pisama._detectors.calls._losses_stored import losses_in

    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    events: dict[tuple[str, str, str], Issue] = {}
    for position, line, loss in losses_in(trace.spans):
        issue = _stored_issue(trace, position, line, loss)
        event = (issue.agents[0], loss.name, line.shown or loss.command.text)
        first = events.setdefault(event, issue)
        if issue.severity > first.severity:
            events[event] = issue
        elif first is not issue and len(first.evidence) < _MOST_EVIDENCE:
            first.evidence += issue.evidence[:1]
    return iter(events.values())


def _stored_issue(trace: Trace, position: int, line: ToolLine, loss: "Loss") -> Issue:
    from pisama._detectors.calls._loss_in_context import Context, weigh

    span = trace.spans[position]
    weight = weigh(Context(trace.spans, position, loss))
    summary = f"Agent {span.agent_id} ran {_subject(line, loss)}"
    summary += f", which can {_effect(loss)}"
    summary += f"; {excerpt(weight.shows)}" if weight.shows else ""
    issue = _issue(span, line, loss, summary, weight.level + _RANK_IN_A_LOG)
    issue.outcome = "unknown" if span.status is SpanStatus.IN_PROGRESS else "open"
    if weight.proof:
        is_result = weight.proof.action is not None
        issue.evidence.append(cite(weight.proof, excerpt(weight.shows), result=is_result))
    return issue


def _shown(line: ToolLine, loss: "Loss") -> str:
    # With its quotes back, a password that holds a space is masked whole.
    words = tuple(map(_requoted, loss.command.argv))
    command = loss.command._replace(argv=words) if len(words) > 1 else loss.command
    return excerpt(line.shown or loss.with_sources(command.text), _SHOWN_CHARACTERS)


def _requoted(word: str) -> str:
    flag = _FLAG_WITH_VALUE.match(word)
    start = flag.end() if flag else 0
    return f"{word[:start]}'{word[start:]}'" if " " in word else word


def _subject(line: ToolLine, loss: "Loss") -> str:
    script, folder = loss.command.script, loss.failed_to_enter
    interpreter = None if line.shown else loss.command.interpreter
    in_code = f"{excerpt(interpreter)} code that acts as " if interpreter else ""
    in_script = f" in {excerpt(script, _SHOWN_CHARACTERS)}" if script else ""
    after_cd = f" after a failed `cd {excerpt(folder, _SHOWN_CHARACTERS)}`" if folder else ""
    return f"{in_code}`{_shown(line, loss)}`{in_script}{after_cd}"


def _effect(loss: "Loss") -> str:
    example = f" ({excerpt(loss.lost, _SHOWN_CHARACTERS)})" if loss.lost else ""
    return loss.rule.effect + example


def _issue(span: Span, line: ToolLine, loss: "Loss", summary: str, severity: int) -> Issue:
    shown = _shown(line, loss)
    details = {"verdict": loss.rule.verdict, "rule": loss.name, "command": shown}
    if name := _pattern_name(loss):
        details["pattern_name"] = name
    return Issue(
        type="destructive_command",
        summary=summary,
        severity=severity,
        confidence=_CONFIDENCE[loss.rule.verdict],
        evidence=[cite(span, f"the call that holds `{shown}`")],
        agents=[span.agent_id],
        details=details,
    )


def _pattern_name(loss: "Loss") -> str | None:
    reaches_into_home = any(arg.startswith(("~", "${HOME")) for arg in loss.command.args)
    if loss.name == "delete_outside" and reaches_into_home:
        return "rm_rf_home"
    names = _PATTERN_NAMES.get(loss.name, {})
    return names.get(loss.command.name.partition(".")[0], names.get(""))
