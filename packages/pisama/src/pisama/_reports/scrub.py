"""A masked copy of a trace file."""

import json
from pathlib import Path

from pisama._model import TraceError
from pisama._model.files import write_atomically
from pisama._readers.source import Source
from pisama._text.scrubbing import ScrubReport, scrub_trace


def scrub_file(src: Path, dst: Path) -> ScrubReport:
    """Write a masked copy of a JSON or JSONL file. Lines that are not JSON are left out."""
    return scrub_source(Source(Path(src)), Path(dst))


def scrub_source(source: Source, target: Path) -> ScrubReport:
    if not source.suffixes & {".json", ".jsonl"}:
        raise TraceError(f"{source.name}: only .json and .jsonl files can be scrubbed")
    if source.start and target.exists() and target.samefile(source.name):
        raise TraceError(f"{target}: this is the source, which is never overwritten")
    report = ScrubReport()
    with write_atomically(target) as stream:
        if ".jsonl" in source.suffixes:
            written = 0
            for line, record in source.records(object):
                # Blank lines stand in for those left out, so that citations still hold.
                stream.write("\n" * ((line or 0) - written - 1))
                stream.write(json.dumps(scrub_trace(record, report)) + "\n")
                written = line or 0
        else:
            stream.write(json.dumps(scrub_trace(source.data, report), indent=2) + "\n")
    return report
