"""Reads a Claude Code session: its main file, its agents' files and its teammates' sessions."""

from pisama.plugin import MAIN_AGENT, UNTIMED, Platform, Span, SpanKind, Trace, TraceMetadata
from pisama.plugin.readers import NotATraceError, Reader, Source
from pisama_claude_code._reader import files
from pisama_claude_code._reader.clipping import Clipper
from pisama_claude_code._reader.facts import Facts
from pisama_claude_code._reader.outcomes import Outcomes
from pisama_claude_code._reader.records import KNOWN_TYPES
from pisama_claude_code._reader.threads import Threads
from pisama_claude_code._reader.titles import title_of
from pisama_claude_code._reader.tree import Tree

_OWN_KEYS = {"sessionId", "parentUuid", "leafUuid", "snapshot", "parent_tool_use_id"}


def _recognises(source: Source) -> bool:
    if source.path and files.is_meta_file(source.path):
        return True
    if (path := source.path) and ".jsonl" in source.suffixes and not source.start.strip():
        # The CLI leaves an empty file for a session that was closed before its first prompt.
        in_project = path.parent.parent.name == "projects" and not files.is_agent_file(path)
        return in_project or files.is_named_by_its_id(path)
    return any(
        record.get("type") in KNOWN_TYPES
        and (record.keys() & _OWN_KEYS or record.keys() >= {"session_id", "subtype"})
        # The list of prompts that Gemini CLI keeps has `sessionId` and `type` too.
        and not ("messageId" in record and isinstance(record.get("message"), str))
        for record in source.head()
    )


def _read(source: Source) -> list[Trace]:
    if source.path and files.is_meta_file(source.path):
        raise NotATraceError(f"{source.name}: not a trace; it describes a sub-agent of a session")
    clipper = Clipper()
    threads = Threads(source, clipper)
    first = threads.first
    if source.path and not source.start.strip():
        source.warnings.append(f"{source.name}: the file is empty")
    facts = Facts(
        is_stream=threads.is_stream,
        is_member=bool((first.team_name and first.agent_name) or first.is_sidechain),
        joins_late=bool(first.team_name),
        queue=threads.queue,
        restarts=[span for span in threads.main.spans if span.name in ("resume", "exit")],
    )
    tree = Tree(threads, facts)
    _join_teammates(source, tree, facts, clipper)
    Outcomes(tree).settle()

    own = threads.main.spans
    name = files.stem(source.path) if source.path else ""
    logged = first.session_id or first.stream_id
    # A resumed or forked file may start with the records of the session that it continues.
    keeps_name = (source.path and files.is_named_by_its_id(source.path)) or first.is_sidechain
    session_id = (keeps_name and name) or logged or name or "session"
    prompt = next((span.input_text for span in own if span.kind is SpanKind.USER_INPUT), "")
    tree.agents[MAIN_AGENT].brief = prompt
    titles = (threads.titles.get(kind) for kind in ("custom-title", "ai-title", "summary"))
    metadata = TraceMetadata(
        session_id=session_id,
        platform=Platform.CLAUDE_CODE,
        platform_version=threads.version,
        created_at=own[0].start_time if own else UNTIMED,
        title=next(filter(None, titles), None) or title_of(own),
        custom={"unknown_records": dict(threads.unknown), "cwd": first.cwd},
    )
    spans = [span for agent_id in tree.agents for span in tree.spans[agent_id]]
    for span in spans:
        span.trace_id = session_id
    agents = list(tree.agents.values())
    trace = Trace(session_id, spans, metadata, agents, _cut_short(own, facts), facts=facts)
    trace.incomplete = "; ".join(dict.fromkeys(threads.gaps)) or None
    return [trace]


def _join_teammates(source: Source, tree: Tree, facts: Facts, clipper: Clipper) -> None:
    """Add the work of teammates that ran in processes of their own."""
    if source.path is None or facts.is_member:
        return
    joined = set()
    for agent_id, team in reversed(facts.teams.items()):
        agent = tree.agents[agent_id]
        if tree.spans[agent_id] or not agent.start_time:
            continue
        spawn = files.Spawn(team, agent.name, agent.cwd or "", agent.start_time.isoformat())
        source.will_look_up(source.path, spawn)
        path = files.teammate_file(source.path, spawn)
        if path and path not in joined:
            joined.add(path)
            agent.separate, agent.file = True, str(path)
            own = Source(path)
            own.will_look_up = source.will_look_up
            tree.attach(agent, Threads(own, clipper).main.spans)


def _cut_short(spans: list[Span], facts: Facts) -> bool:
    """The main agent's last turn has no end."""
    if not spans or spans[-1].name in ("end", "interrupt", "exit", "resume"):
        return False
    last = next((span for span in reversed(spans) if span.kind is not SpanKind.SYSTEM), None)
    answered = last is None or (last.kind is SpanKind.LLM and bool(last.output_text))
    return facts.is_stream or not answered


READER = Reader(
    "claude_code", _recognises, _read, files.is_part, facts=Facts, companions=files.companions
)
