"""The Agent Trajectory Interchange Format, 1.0 to 1.8."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from pisama._model import (
    MAIN_AGENT,
    Action,
    Agent,
    AgentOutcome,
    Platform,
    Span,
    SpanStatus,
    Trace,
    TraceError,
)
from pisama._model.notices import COMPACTION
from pisama._readers._atif_links import is_linked, resolve_link
from pisama._readers._atif_schema import Reference, Result, Step, Trajectory
from pisama._readers._builder import Builder
from pisama._readers._usage import usage_of
from pisama._readers._values import content_text, integer, object_at
from pisama._readers.source import Reader, Source

_VERSION = re.compile(r"ATIF-v(\d+)\.(\d+)", re.IGNORECASE)
NEWEST_MINOR = 8
_PLATFORMS = {
    "claude-code": Platform.CLAUDE_CODE,
    "codex": Platform.CODEX,
    "gemini-cli": Platform.GEMINI,
    "openhands": Platform.OPENHANDS,
    "openhands-sdk": Platform.OPENHANDS,
}
_STATUSES = {status.value: status for status in SpanStatus} | {
    "failed": SpanStatus.ERROR,
    "failure": SpanStatus.ERROR,
}


@dataclass
class AtifFacts:
    """`Trace.facts` of a trajectory."""

    session_id: str | None
    final_metrics: dict[str, Any]
    unresolved: list[str] = field(default_factory=list)
    """References that could not be read. Each has a warning that says why."""


def read_trajectory(source: Source) -> Trace:
    """One trajectory with its sub-agents and its continuations."""
    return _Reading(source, source.data, Builder()).trace()


def add_trajectory(source: Source, builder: Builder) -> None:
    """Append a trajectory to a run that has several."""
    _Reading(source, source.data, builder).trace()


def _parse(source: Source, data: Any) -> Trajectory:
    version = str(data.get("schema_version")) if isinstance(data, dict) else None
    match = _VERSION.match(version or "")
    if not match or match[1] != "1":
        raise TraceError(f"{source.name}: `schema_version` is {version}; expected ATIF-v1.x")
    if int(match[2]) > NEWEST_MINOR:
        source.warnings.append(f"{source.name}: {version} is read as ATIF-v1.{NEWEST_MINOR}")
    try:
        return msgspec.convert(data, Trajectory, strict=False)
    except msgspec.ValidationError as error:
        raise TraceError(f"{source.name}: not valid ATIF: {error}") from None


class _Reading:
    def __init__(self, source: Source, data: Any, builder: Builder) -> None:
        self.source, self.builder = source, builder
        self.root = root = _parse(source, data)
        self.opened = {source.path.resolve()} if source.path else set()
        self.agents = {agent.agent_id: agent for agent in builder.trace.agents}
        self.embedded: dict[str, tuple[Trajectory, Path | None]] = {}
        session = None if root.session_id is None else str(root.session_id)
        self.facts = AtifFacts(session, root.final_metrics or {})

    def trace(self) -> Trace:
        root, trace = self.root, self.builder.trace
        if not root.steps:
            raise TraceError(f"{self.source.name}: the trajectory has no steps")
        trace.metadata.platform = _PLATFORMS.get(root.agent.name, Platform.GENERIC)
        trace.metadata.platform_version = root.agent.version and str(root.agent.version)
        trace.metadata.session_id = self.facts.session_id or ""
        trace.metadata.tags["agent"] = root.agent.name
        trace.cut_short = (root.extra or {}).get("cut_short") is True
        start = len(trace.spans)
        self._chain(root, self.source.path, MAIN_AGENT)
        if not any(span.usage for span in trace.spans[start:]):
            totals = {k.removeprefix("total_"): n for k, n in self.facts.final_metrics.items()}
            self.builder.total(usage_of(totals))
        trace.facts, trace.format, trace.file = self.facts, "atif", self.source.file
        trace.warnings += self.source.warnings
        return self.builder.finish(root.session_id or root.trajectory_id)

    def _chain(self, trajectory: Trajectory, path: Path | None, agent_id: str) -> None:
        while True:
            self._file(trajectory, path, agent_id)
            reference = trajectory.continued_trajectory_ref
            if not reference:
                return
            if not (linked := self._open(path, reference)):
                self.builder.trace.cut_short |= agent_id == MAIN_AGENT
                return
            trajectory, path = linked

    def _file(self, trajectory: Trajectory, path: Path | None, agent_id: str) -> None:
        builder = self.builder
        children = trajectory.subagent_trajectories or []
        names = [str(child.trajectory_id or f"agent-{n}") for n, child in enumerate(children, 1)]
        outer = self.embedded
        self.embedded = {name: (child, path) for name, child in zip(names, children, strict=True)}
        file, cwd = str(path) if path else None, (trajectory.agent.extra or {}).get("cwd")
        for number, step in enumerate(trajectory.steps, 1):
            if not step.is_copied_context:
                builder.file, builder.agent_id = file, agent_id
                builder.model = step.model_name or trajectory.agent.model_name
                builder.cwd = cwd if isinstance(cwd, str) else None
                builder.at(number, time=step.timestamp)
                for spawn, reference in self._step(step):
                    self._child(reference, spawn, path, agent_id)
        for name in list(self.embedded):
            self._child(Reference(name), None, path, agent_id)
        self.embedded = outer
        builder.agent_id = agent_id

    def _step(self, step: Step) -> list[tuple[Span, Reference]]:
        """Add a step's spans, and return the sub-agents that they start."""
        builder, extra = self.builder, step.extra or {}
        text, role = content_text(step.message), step.source.strip().lower()
        if role == "user":
            said = builder.prompt(text)
        elif role == "system" and object_at(extra, "context_management").get("type") == COMPACTION:
            said = builder.note(COMPACTION, text)
        elif role not in ("agent", "assistant"):
            said = builder.note(str(extra.get("name") or "system"), text)
            if role != "system":
                unknown = f"a step's `source` is {step.source!r}, and is read as `system`"
                builder.trace.warnings.append(f"{builder.file or self.source.name}: {unknown}")
        elif text or step.llm_call_count != 0 or not step.tool_calls:
            said = builder.reply(text, usage_of(step.metrics))
        else:
            said = None
        if said and not step.tool_calls and extra.get("is_error") is True:
            said.status, said.error_message = SpanStatus.ERROR, text
        calls = [
            builder.call(call.tool_call_id, call.function_name, call.arguments)
            for call in step.tool_calls or ()
        ]
        results = (step.observation and step.observation.results) or []
        # Writers from before 1.7 had only the step's `extra` for a result's flags.
        inherited = extra if len(calls) == 1 else {}
        spawns = []
        for call, result in self._pair(calls, results):
            span = call or said
            if call:
                _complete(builder, call, result, result.extra or inherited)
            elif result.content:
                span = builder.result(None, result.content)
            spawns += [(span, each) for each in result.subagent_trajectory_ref or () if span]
        return spawns

    def _pair(self, calls: list[Span], results: list[Result]) -> list[tuple[Span | None, Result]]:
        pairs: list[tuple[Span | None, Result]] = []
        unlinked = []
        for result in results:
            if result.source_call_id is None:
                unlinked.append(result)
            else:
                pairs.append((self.builder.waiting(result.source_call_id), result))
        if not unlinked:
            return pairs
        answered = {call.span_id for call, _ in pairs if call}
        left = [call for call in calls if call.span_id not in answered]
        # Terminus types several commands and shows one screen. An error on it counts once.
        shared = Result(content=unlinked[0].content, extra={"is_error": False})
        unlinked[:0] = [shared] * (len(left) - len(unlinked))
        return pairs + [(left[n] if n < len(left) else None, r) for n, r in enumerate(unlinked)]

    def _child(
        self, reference: Reference, spawn: Span | None, path: Path | None, parent_id: str
    ) -> None:
        name = str(reference.trajectory_id or reference.trajectory_path or reference.session_id)
        if name in self.embedded:
            found = self.embedded.pop(name)
        elif name in self.agents:
            if spawn:
                spawn.peer = name
            return
        elif not reference.trajectory_path:
            self._unresolved(name, f"{self.source.name}: no sub-agent has the id {name!r}")
            return
        elif linked := self._open(path, reference.trajectory_path):
            found = linked
        else:
            return
        child, path = found
        while name in self.agents or name == MAIN_AGENT:
            name += f"-{len(self.agents) + 1}"
        stated = child.agent.extra or {}
        agent = Agent(name, child.agent.name, parent_id=parent_id, file=str(path) if path else None)
        agent.internal = stated.get("internal") is True or "summarization_index" in stated
        agent.outcome = next(
            (each for each in AgentOutcome if each == stated.get("outcome")), agent.outcome
        )
        if spawn:
            spawn.peer, agent.spawn_id = name, spawn.span_id
            if spawn.action in (Action.OTHER, Action.FETCH):
                spawn.action = Action.DELEGATE
        self.agents[name] = agent
        self.builder.trace.agents.append(agent)
        self._chain(child, path, name)

    def _open(self, path: Path | None, reference: str) -> tuple[Trajectory, Path] | None:
        try:
            if path is None or self.source.path is None:
                raise TraceError(f"the reference {reference!r} is not followed from data in memory")
            target = resolve_link(path, reference, self.source.path.parent)
            if target in self.opened:
                raise TraceError(f"{path}: the reference {reference!r} leads to a file read before")
            self.opened.add(target)
            linked = Source(path.parent / reference)
            return _parse(linked, linked.data), path.parent / reference
        except TraceError as error:
            self._unresolved(reference, str(error))
            return None

    def _unresolved(self, reference: str, warning: str) -> None:
        self.facts.unresolved.append(reference)
        self.builder.trace.warnings.append(warning)


def _complete(builder: Builder, call: Span, result: Result, extra: dict[str, Any]) -> None:
    """ATIF has no error field, so each writer has keys of its own in `extra`."""
    flag = exit_code = None
    if extra:
        extra = object_at(extra, "metadata") | extra
        flag = extra.get("is_error", extra.get("tool_result_is_error", extra.get("isError")))
        if flag is None and (extra.get("error") or extra.get("success") is False):
            flag = True
        exit_code = integer(extra.get("exit_code", extra.get("returncode")))
    builder.result(call, result.content, flag if isinstance(flag, bool) else None, exit_code)
    if extra.get("timed_out") is True:
        call.status = SpanStatus.TIMEOUT
    elif "status" in extra:
        call.status = _STATUSES.get(str(extra["status"]).lower(), call.status)
    call.error_message = call.output_text if call.failed else None
    call.end_time = None  # A step has one time.


READER = Reader(
    "atif",
    lambda source: str(source.first.get("schema_version")).upper().startswith("ATIF"),
    lambda source: (_Reading(source, data, Builder()).trace() for _, data in source.records(dict)),
    is_part=is_linked,
    facts=AtifFacts,
)
