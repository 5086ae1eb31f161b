"""What ten times the input costs, in every reader and detector.

The garbage collector runs as it does for a caller of `pisama.analyze`: on, at Python's defaults.
The small input's time is the mean over ten loaded copies of it, since one copy, run again and
again, would stay in the processor's cache. Where a detector looks at a bounded number of
neighbours, the small input is larger than that bound.
"""

import gc
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

from measure import cpu_seconds
from shapes import SESSIONS, TRACES, grown, saved_session

from pisama import Abstain, TraceError, analyze_many
from pisama._engine.loading import load_traces, readers
from pisama._engine.registry import detectors
from support.commands import sample_traces, save

LIMIT = 12
_MEASURABLE_SECONDS = 0.01
_ROUNDS = 4
_SMALL_FILE_BYTES = 200_000


def ratio(work, smalls, large):
    """Of the least CPU times. Both are run again while it is too high, which noise can cause."""
    base = scaled = float("inf")
    for _ in range(_ROUNDS):
        scaled = min(scaled, cpu_seconds(partial(_each, work, [large]), repeat=1))
        if scaled < _MEASURABLE_SECONDS:
            return None
        base = min(base, cpu_seconds(partial(_each, work, smalls), repeat=1) / len(smalls))
        if scaled <= LIMIT * base:
            break
    return scaled / base


def inputs(folder):
    """For each shape, its name and a small and a large file."""
    for name, make in TRACES.items():
        yield name, [save(folder / f"{name}-{times}.json", make(times)) for times in (1, 10)]
    for shape in SESSIONS:
        name = shape.__name__
        yield name, [saved_session(shape, folder / f"{name}-{n}", n) for n in (1, 10)]
    for sample in sample_traces():
        name, content = f"{sample.parent.name}/{sample.name}", sample.read_bytes()
        paths = [folder / str(times) / name for times in (1, 10)]
        for path, times in zip(paths, (1, 10), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(grown(content, times * (_SMALL_FILE_BYTES // len(content) + 1)))
        yield name, paths


def cases(shape, paths):
    """What is measured, with its work and its two inputs."""
    try:
        kind = next(load_traces(paths[0])).format
    except TraceError:
        return  # Not every format allows the repetition.
    small, large = paths
    yield f"reader {kind}", _read, [small] * 10, large
    if kind == "claude_code" and "/" not in shape:
        yield "whole folder", lambda path: list(analyze_many(path.parent)), [small] * 10, large
    traces = [_read(small) for _ in range(10)], _read(large)
    for name, detector in detectors().items():
        if kind in (detector.formats or [kind]):
            yield f"detector {name}", partial(_detect, detector), *traces


def run(data, published):
    print(f"collector on: {gc.isenabled()}, thresholds {gc.get_threshold()}")
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for shape, paths in inputs(Path(folder)):
            for name, *case in cases(shape, paths):
                if found := ratio(*case):
                    ratios[name, shape] = found
    over = sum(found > LIMIT for found in ratios.values())
    print(f"{len(ratios)} cases, median {median(ratios.values()):.1f}, {over} over {LIMIT}")
    for key in sorted(ratios, key=ratios.get, reverse=True)[: over + 5]:
        print(f"{ratios[key]:6.1f}  {', '.join(key)}")
    names = {f"reader {each.name}" for each in readers()} | {f"detector {n}" for n in detectors()}
    print("too quick to measure:", ", ".join(sorted(names - {name for name, _ in ratios})))


def _each(work, inputs):
    for each in inputs:
        work(each)


def _read(path):
    return list(load_traces(path))


def _detect(detector, traces):
    for trace in traces:
        with suppress(Abstain):
            detector(trace)
