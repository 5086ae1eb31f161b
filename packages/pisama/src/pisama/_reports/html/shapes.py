"""What a worker hands on of a run. Every text in it is masked and printable."""

import zlib
from typing import Literal

import msgspec

StepKind = Literal["prompt", "reply", "brief", "report", "message", "call", "node", "plan", "event"]
"""A `plan` is a workflow's node as it is drawn, and not a run of it."""
PartKind = Literal[
    "text", "command", "path", "arguments", "removed", "added", "output", "error", "brief", "report"
]
"""A `brief` or `report` has no text of its own: it is that of the step's peer."""
Part = tuple[PartKind, str]


class Step(msgspec.Struct, omit_defaults=True, gc=False):
    kind: StepKind
    name: str = ""
    action: str = ""
    status: Literal["", "failed", "refused", "cancelled", "unanswered"] = ""
    lane: int = 0
    peer: int | None = None
    """The lane that it starts, addresses or brings word from."""
    start: int | None = None
    """Milliseconds after the run's `origin`."""
    took: int = 0
    source: int = 0
    line: int | None = None
    result_line: int | None = None
    record: int | None = None
    """Its position in a format without lines."""
    derived: bool = False
    """A brief or report that is known from the parent's records alone."""
    parts: list[Part] | None = None
    """None where the page has no room for its text."""


class Lane(msgspec.Struct, omit_defaults=True):
    """An agent, or a node of a workflow."""

    id: str
    name: str
    role: str = ""
    parent: int | None = None
    outcome: str = "unknown"
    internal: bool = False
    separate: bool = False
    """Its file is a run of its own, whose cost is not part of this run's."""
    complete: bool = True
    """False where the log lacks some of its steps, so that its figures are lower bounds."""
    calls: int = 0
    tokens: tuple[int, int, int] | None = None
    """Input, read from the cache, and output."""
    reported_tokens: int = 0
    usd: float = 0
    cost: str = ""
    models: list[str] = []
    brief: int | None = None
    """This and the next three are positions among the run's steps."""
    report: int | None = None
    spawn: int | None = None
    result: int | None = None


class SharedFile(msgspec.Struct):
    """Each list holds the positions of steps."""

    path: str
    writes: list[int] = []
    refusals: list[int] = []
    reads: list[int] = []


class Transcript(msgspec.Struct):
    """What the page unpacks when a run is opened."""

    origin: int | None
    """When the run began, in milliseconds since 1970."""
    folder: str
    sources: list[str]
    is_workflow: bool
    lanes: list[Lane]
    steps: list[Step]
    shared_files: list[SharedFile]

    def pack(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self))

    @classmethod
    def unpack(cls, packed: bytes) -> "Transcript":
        return msgspec.json.decode(zlib.decompress(packed), type=cls)


class Citation(msgspec.Struct):
    """The step that an item of evidence cites."""

    step: int
    is_result: bool
    quotes_all: bool
    """The excerpt is only the start of what the step says, so the page may show the step."""


class RunView(msgspec.Struct):
    """All that the page needs of a trace. Which issues a run reports is settled later."""

    id: str
    transcript: bytes
    sources: list[str]
    citations: dict[str, list[Citation | None]]
    """By an issue's id, one for each item of its evidence."""
    prompts: list[str]
    agents: list[str]
    """The start of the first few of both, by which a search finds the run."""
    usd_by_day: dict[str, float]
    cached_for_an_hour: dict[str, float]
