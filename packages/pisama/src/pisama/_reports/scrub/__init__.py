"""A masked copy of a trace file, of a run's files or of a folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pisama._engine.outputs import remember_output
from pisama._model import TraceError
from pisama._model.errors import NotATraceError
from pisama._model.files import write_atomically
from pisama._readers.source import Source
from pisama._reports.scrub.formats import write_copy
from pisama._reports.scrub.plan import Plan, plan_copy
from pisama._text.scrubbing import RunScrubber, ScrubReport


@dataclass
class Scrubbed:
    target: Path
    """The file or folder to share."""
    files: int = 0
    report: ScrubReport = field(default_factory=ScrubReport)
    warnings: list[str] = field(default_factory=list)


def scrub_file(src: str | os.PathLike[str], dst: str | os.PathLike[str]) -> ScrubReport:
    """Write a masked copy of a trace in any format, with the files that belong to it.

    `src` may be a folder. No log is overwritten, and what cannot be masked is left out.
    """
    return scrub_path(Path(src), Path(dst)).report


def scrub_path(path: Path, target: Path | None) -> Scrubbed:
    plan = plan_copy(Source(path.expanduser()), target and target.expanduser())
    result = Scrubbed(plan.target, warnings=plan.warnings)
    scrubber = RunScrubber(result.report)
    readable = [(source, copy) for source, copy in plan.copies if _learn(source, scrubber, plan)]
    if not readable:
        raise NotATraceError(f"{path}: holds no file that can be masked")
    for source, copy in readable:
        with write_atomically(copy) as stream:
            write_copy(source, stream.buffer, copy.suffix, scrubber.scrub)
        remember_output(copy)
        result.files += 1
        result.warnings += dict.fromkeys(source.warnings)
    return result


def _learn(source: Source, scrubber: RunScrubber, plan: Plan) -> bool:
    """Read a file once, before anything is written. False if it must be left out."""
    try:
        with open(os.devnull, "wb") as nowhere:
            write_copy(source, nowhere, "", _passing_through(scrubber.learn))
    except TraceError as error:
        if source is plan.named:
            raise
        plan.warnings.append(f"{error}; left out")
        return False
    return True


def _passing_through(look: Callable[[Any], None]) -> Callable[[Any], Any]:
    def change(value: Any) -> Any:
        look(value)
        return value

    return change
