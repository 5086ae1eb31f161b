"""A command's run over many files, from its options to its exit code."""

import gc
import os
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO, cast

from pisama._cli.options import IGNORE_FILE, stop, warn
from pisama._cli.progress import with_progress
from pisama._engine.batch import find_tasks, process_pool, run_tasks
from pisama._engine.job import LOG_SUFFIXES, FileResult, Job
from pisama._engine.registry import select
from pisama._model import FAILURE, WARNING
from pisama._model.files import write_atomically
from pisama._reports.json import JsonReport
from pisama._reports.totals import Report, Totals

_LEVELS = {"info": 0, "warning": WARNING, "error": FAILURE, "failure": FAILURE, "critical": 80}


def make_job(detectors: str | None, exclude: str | None, ignore: list[str] | None) -> Job:
    job = Job(
        detectors=None if detectors is None else _names(detectors),
        exclude=_names(exclude or ""),
        silence=frozenset([*_names(",".join(ignore or [])), *_ignored_ids()]),
    )
    try:
        if not select(job.detectors, "", job.exclude):
            stop("no detector is left to run")
    except ValueError as error:
        stop(error)
    return job


def report(
    paths: Sequence[Path],
    job: Job,
    *,
    fail_on: str,
    as_json: bool = False,
    with_analysis: bool = False,
    html: Path | None = None,
    junit: Path | None = None,
    min_severity: int | None = None,
    quiet: bool = False,
    workers: int | None = None,
    dask: str | None = None,
) -> int:
    """Analyse, write each report, and give the exit code."""
    totals = Totals(fail_on, _threshold(fail_on))
    if not any(os.path.lexists(path.expanduser()) for path in paths):
        stop(f"{paths[0]}: no such file or folder")
    with ExitStack() as stack:
        reports: list[Report] = []
        if html:
            from pisama._reports.html import HtmlReport, render_run

            job = replace(job, view=render_run)
            reports.append(HtmlReport(*_output(stack, html, paths), totals))
        if junit:
            from pisama._reports.junit import JUnitReport

            reports.append(JUnitReport(*_output(stack, junit, paths), totals))
        if as_json:
            reports.append(JsonReport(sys.stdout, totals, min_severity or 0, with_analysis))
        else:
            from rich.console import Console

            from pisama._reports.terminal import TerminalReport

            shown_from = WARNING if min_severity is None else min_severity
            reports.append(TerminalReport(Console(), totals, shown_from, quiet))
        for result in stack.enter_context(closing(results(paths, job, workers, dask))):
            totals.add(result)
            if result.error and (as_json or quiet):
                warn(result.error["message"], "error")
            if result.status != "skipped":
                for each in reports:
                    each.add(result)
        for each in reports:
            each.finish()
        if not totals.results:
            stop(f"nothing to analyse in {', '.join(map(str, paths))}")
    if html:
        warn(str(html), "HTML report")
    return 1 if totals.failed else 0


def results(
    paths: Sequence[Path], job: Job, workers: int | None = None, dask: str | None = None
) -> Generator[FileResult, None, None]:
    """Each result in order, with warnings and a progress bar on stderr."""
    if dask:
        paths = [path.absolute() for path in paths]
    tasks = list(dict.fromkeys(find_tasks(paths, job.reader)))
    gc.freeze()  # What is loaded by now stays: neither workers nor the exit need look through it.
    with (
        _executor(min(workers or _cores(), len(tasks)), dask) as executor,
        closing(run_tasks(job, tasks, executor)) as batches,
    ):
        for batch in with_progress(batches, len(tasks)):
            for result in batch:
                for warning in result.warnings:
                    warn(warning)
                yield result


@contextmanager
def _executor(workers: int, dask: str | None) -> Iterator[Executor | None]:
    if dask:
        try:
            from distributed import Client

            client = Client(dask, timeout=10)  # type: ignore[no-untyped-call]
        except ImportError:
            stop("--dask needs the `dask` extra of pisama")
        except (OSError, ValueError) as error:
            stop(f"no Dask scheduler at {dask}: {error}")
        with client:
            yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
    elif workers > 1:
        with process_pool(workers) as pool:
            yield pool
    else:
        yield None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _output(stack: ExitStack, path: Path, inputs: Sequence[Path]) -> tuple[TextIO, TextIO]:
    """A report's file and a spool for it, opened before the work so that a bad path fails fast."""
    is_input = path.resolve() in {each.resolve() for each in inputs}
    if is_input or (path.is_file() and path.suffix.lower() in {*LOG_SUFFIXES, ".gz"}):
        stop(f"{path} looks like a log; name another file for the report")
    try:
        stream = stack.enter_context(write_atomically(path))
    except OSError as error:
        stop(f"{path}: cannot be written: {error.strerror}")
    spool = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))  # noqa: SIM115
    return stream, cast(TextIO, spool)


def _threshold(fail_on: str) -> int | None:
    word = fail_on.strip().lower()
    if word.isdecimal() and int(word) <= 100:
        return int(word)
    if word not in (*_LEVELS, "never"):
        stop(f"--fail-on takes {', '.join(_LEVELS)}, never or 0 to 100, not {fail_on!r}")
    return _LEVELS.get(word)


def _names(listed: str) -> tuple[str, ...]:
    return tuple(listed.lower().replace(",", " ").split())


def _ignored_ids() -> list[str]:
    if not IGNORE_FILE.is_file():
        return []
    lines = IGNORE_FILE.read_text("utf-8-sig", "replace").splitlines()
    return [name for line in lines for name in _names(line.partition("#")[0])]
