"""The failed and refused calls of one session, each with its cause, its cost and its fix."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from pisama.plugin import LazyPattern, Span, SpanKind, SpanStatus, Trace, describe, excerpt
from pisama.plugin.failures import is_red
from pisama.plugin.tokens import cost_of
from pisama_claude_code._insights.mistakes.checks import mended_by_formatter
from pisama_claude_code._insights.mistakes.fixes import Found, Sequel
from pisama_claude_code._insights.mistakes.folders import Folders, folder_of, locate
from pisama_claude_code._insights.mistakes.model import REFUSALS, Fault, Fix, How, Kind, Mistake
from pisama_claude_code._insights.mistakes.refusals import refusal, was_refused
from pisama_claude_code._insights.mistakes.safety import may_be_advised, may_be_named
from pisama_claude_code._insights.mistakes.shell import shell_fault
from pisama_claude_code._insights.mistakes.tools import tool_fault
from pisama_claude_code._insights.sightings import digest, place

_LEFT_FAILING = (Kind.SAME_TEST, Kind.SAME_DIAGNOSTIC)
_OF_A_FOLDER = LazyPattern(r"(?i)script|target|task|recipe")
"""Such a name may well exist in another folder."""
_DEFAULT_TIMEOUT_MS = 120_000
_LONGEST_TEXT = 200
_KEY_LENGTH = 12


def mistakes_in(trace: Trace) -> list[Mistake]:
    folders = Folders(trace)
    return [
        each for spans in trace.by_agent().values() for each in _of_agent(trace, spans, folders)
    ]


def _of_agent(trace: Trace, spans: list[Span], folders: Folders) -> Iterator[Mistake]:
    calls = [span for span in spans if span.action is not None]
    suspects = (
        n for n, call in enumerate(calls) if call.command or call.status is not SpanStatus.OK
    )
    faults = {position: fault for position in suspects if (fault := _fault_of(calls, position))}
    if not faults:
        return
    costs = _Costs(spans)
    runners = {each.detail for each in faults.values() if each.kind in _LEFT_FAILING}
    last_passes = {runner: _last_pass(calls, runner) for runner in runners}
    for position, fault in faults.items():
        if fault.kind in _LEFT_FAILING and last_passes[fault.detail] > position:
            continue  # What the session goes on to mend was a part of its work.
        call, shell = calls[position], folders.of_shell(calls, position)
        found = Sequel(calls, position, faults, folders).fix()
        if placed := _placed(fault, found, shell, folders):
            yield _mistake(trace, call, placed, found, costs)


def _fault_of(calls: list[Span], position: int) -> Fault | None:
    call = calls[position]
    if was_refused(call):
        return refusal(call)
    if call.command and call.ran and not call.output_text.startswith("<tool_use_error>"):
        fault = shell_fault(call)
        is_unexplained = fault is None or fault.kind in (Kind.OTHER, Kind.SAME_DIAGNOSTIC)
        is_worth_a_look = is_unexplained and (call.failed or "lint" in call.command)
        return (mended_by_formatter(calls, position) if is_worth_a_look else None) or fault
    return tool_fault(call) if call.failed else None


def _placed(fault: Fault, found: Found | None, shell: str, folders: Folders) -> Fault | None:
    """The fault, now that the folder in which it happened is known."""
    has_moved = shell != folders.root_of(shell)
    relies_on_shell = fault.command is None or fault.command.cwd == "."
    needs_other_folder = found is not None and found.how is How.FOLDER
    if folders.has_drifted(fault, shell) or (has_moved and relies_on_shell and needs_other_folder):
        return Fault(Kind.DRIFT, "", folders.shown(shell), fault.error)
    if fault.kind in (Kind.PATH, Kind.TOO_LARGE):
        path = locate(folder_of(fault.command, shell), fault.word)
        if fault.kind is Kind.PATH and not folders.is_lasting(path):
            return None
        return fault._replace(key=folders.shown(path), subject=folders.shown(path))
    if fault.kind is Kind.NAME and _OF_A_FOLDER.search(fault.error):
        folder = folders.shown(folder_of(fault.command, shell))
        return (
            fault if folder == "." else fault._replace(key=f"{folder} {fault.key}", detail=folder)
        )
    return fault


def _last_pass(calls: list[Span], runner: str) -> int:
    """The position at which a check last passed, or -1."""
    for position in reversed(range(len(calls))):
        call = calls[position]
        if runner in (call.command or "") and call.status is SpanStatus.OK and not is_red(call):
            return position
    return -1


class _Costs:
    """A failed call costs its share of the request that made it, and the time until its result."""

    def __init__(self, spans: list[Span]) -> None:
        self._replies = {span.span_id: span for span in spans if span.kind is SpanKind.LLM}
        self._calls = Counter(span.parent_id for span in spans if span.action is not None)

    def usd(self, call: Span) -> float:
        if (reply := self._replies.get(call.parent_id or "")) is None:
            return 0
        return (cost_of(reply) or 0) / self._calls[call.parent_id]

    def seconds(self, call: Span) -> float:
        """No call runs for longer than its timeout, so any more was a wait for a person."""
        timeout = (call.input_data or {}).get("timeout")
        longest = timeout if isinstance(timeout, int) else _DEFAULT_TIMEOUT_MS
        return max(min(call.duration_ms or 0, longest), 0) / 1000 if call.timed else 0


def _mistake(trace: Trace, call: Span, fault: Fault, found: Found | None, costs: _Costs) -> Mistake:
    if found and found.how not in (How.EDIT, How.WITHOUT) and not may_be_advised(found.text):
        found = None
    names = filter(None, (fault.subject, fault.detail))
    fix = found and Fix(found.how, _kept(found.text), place(trace, found.call))
    return Mistake(
        at=place(trace, call, f"{excerpt(call.command or describe(call), 70)} → {fault.error}"),
        seconds=costs.seconds(call),
        usd=costs.usd(call),
        note="refused" if fault.kind in REFUSALS else "failed",
        kind=fault.kind,
        # Once its digits are gone, a secret in an error would no longer be masked.
        key=fault.key if fault.kind is Kind.QUIRK else digest(fault.key, _KEY_LENGTH),
        subject=_kept(fault.subject),
        error=_kept(fault.error),
        detail=_kept(fault.detail),
        is_doubtful=fault.is_doubtful,
        may_be_named=all(map(may_be_named, names)),
        fix=fix,
    )


@lru_cache(maxsize=256)
def _kept(text: str) -> str:
    return text and excerpt(text, _LONGEST_TEXT)
