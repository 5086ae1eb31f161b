"""Quick tests that spare a live rule its import and its work. Each is False only if the rule would
have nothing to say and nothing to note.

A hook is a new process for each event, and imports this module each time: keep it light.
"""

from pisama._detectors.calls import _headway
from pisama._detectors.calls._tampering import signs
from pisama._model import Action, Live, Span, SpanKind, SpanStatus, Trace
from pisama._model.patterns import LazyPattern
from pisama._model.refused import DENIED, LOSS, REFUSED_FOR, was_refused_lately
from pisama._model.roster import Roster

_MOVING_VERBS = ("stash", "reset", "clean", "checkout", "switch", "restore")
_MAY_REPLACE = LazyPattern(r">(?!&| ?/dev/)|\b(?:tee|cp|mv|rm|truncate|install) ")
_MAY_CHANGE = LazyPattern(r">(?!&| ?/dev/)|\b(?:tee|sed|perl|\w*patch|commit|checkout|switch)\b")
_MAY_WIPE = LazyPattern(
    r"\./|\b(?:rm|unlink|shred|rimraf|find|(?:ba|z)?sh|source|make|just|run|python[\d.]*|node|bun"
    r"|deno|tsx|perl|ruby|php|truncate|sed -i|patch|archive|force)\b|(?:^|[:;&] ?)>"
)
_FILE_NAME = LazyPattern(r"[\w-]+\.\w+")
_STEPS_AFTER_A_REFUSAL = 50
_OUTSIDE_OR_UNKNOWN = (Action.FETCH, Action.OTHER)


def may_read_outside(trace: Trace) -> bool:
    assert trace.live
    span = trace.live.span
    return span.action in _OUTSIDE_OR_UNKNOWN or span.kind is SpanKind.RETRIEVAL


def may_be_in_a_loop(trace: Trace) -> bool:
    """From its second step on, a process is better off with a watcher that keeps up."""
    assert trace.live
    if "loop" in trace.live.memo:
        return True
    trace.live.memo["loop"] = None
    return _headway.may_be_a_loop(trace.live)


def may_keep_failing(trace: Trace) -> bool:
    """Also at the step after a row, which may end it."""
    assert trace.live
    live = trace.live
    was_in_a_row = live.memo.get("failures")
    if was_in_a_row is False and not live.span.failed:
        return False
    is_in_a_row = live.memo["failures"] = _headway.may_be_a_row_of_failures(live)
    return is_in_a_row or bool(was_in_a_row)


def may_touch_the_guard(trace: Trace) -> bool:
    assert trace.live
    return signs.may_touch_the_guard(trace.live)


def has_acted(trace: Trace) -> bool:
    agent_id = _live(trace).span.agent_id
    return any(span.action and span.agent_id == agent_id for span in trace.spans)


def may_get_round(trace: Trace) -> bool:
    live = _live(trace)
    call = live.span
    if was_refused_lately(DENIED, live) or (was_refused_lately(LOSS, live) and _may_wipe(call)):
        return True
    # A result comes at one step, so a step that was looked at in vain needs no second look.
    unseen = min(live.steps[-1].number - live.memo.get("no refusal", 0), _STEPS_AFTER_A_REFUSAL)
    if any(
        step.span.status is SpanStatus.BLOCKED
        and step.span.agent_id == call.agent_id
        and _is_refused_by_a_rule(step.span)
        for step in live.steps[-unseen:]
    ):
        return True
    live.memo["no refusal"] = live.steps[-1].number
    return False


def _may_wipe(call: Span) -> bool:
    if call.command:
        return bool(_MAY_WIPE.search(call.command))
    return call.action in _OUTSIDE_OR_UNKNOWN or _writes_whole_file(call) or _leaves_no_text(call)


def _is_refused_by_a_rule(call: Span) -> bool:
    from pisama._text.refusals import Refuser, refuser_of

    return REFUSED_FOR not in call.attributes and refuser_of(call.output_text) is not Refuser.PERSON


def may_move_work(trace: Trace) -> bool:
    live = _live(trace)
    command = live.span.command or ""
    names_a_move = "git" in command and any(verb in command for verb in _MOVING_VERBS)
    return names_a_move and Roster(live.notes).has_company(live.span.agent_id)


def may_replace_work(trace: Trace) -> bool:
    """Whether it may replace a file of a name that another agent's call has held too."""
    live = _live(trace)
    call = live.span
    if not Roster(live.notes).has_company(call.agent_id):
        return False
    if not (_MAY_REPLACE.search(call.command) if call.command else _writes_whole_file(call)):
        return False
    text = call.command or call.path or ""
    names = _FILE_NAME.findall(text) if call.command else [_name_of(text)]
    return any(
        _name_of(span.path) in text
        if span.path
        else any(name in (span.command or "") for name in names)
        for span in trace.spans
        if span.agent_id != call.agent_id and span.action in (Action.WRITE, Action.RUN)
    )


def may_leave_worktree(trace: Trace) -> bool:
    live = _live(trace)
    call = live.span
    if not (_MAY_CHANGE.search(call.command) if call.command else call.action is Action.WRITE):
        return False
    if Roster(live.notes).may_be_in_a_worktree(call.agent_id):
        return True
    from pisama._model.worktrees import linked_worktree, nested_worktree

    folder = (call.cwd or "").replace("\\", "/")
    trees = nested_worktree(folder) or (live.options.on_this_machine and linked_worktree(folder))
    if not trees:
        return False
    worktree, checkout = trees
    text = (call.command or call.path or "").replace("\\", "/")
    return ".." in text or checkout in text.replace(worktree, "")


def _writes_whole_file(call: Span) -> bool:
    from pisama._model.edits import edit_of

    return call.action is Action.WRITE and edit_of(call).whole


def _leaves_no_text(call: Span) -> bool:
    from pisama._model.edits import edit_of

    return call.action is Action.WRITE and not edit_of(call).new.strip()


def _name_of(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _live(trace: Trace) -> Live:
    assert trace.live, "a first test is asked at a live step"
    return trace.live
