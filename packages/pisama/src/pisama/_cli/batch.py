"""A command's run over many files, from its options to its exit code."""

import gc
import os
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO, cast

from pisama._cli.ignoring import IgnoredIds, ids_in_ignore_files
from pisama._cli.options import output_errors, some_of, stop, warn
from pisama._cli.progress import with_progress
from pisama._cli.streams import outlasting_a_closed_pipe
from pisama._engine.batch import process_pool, run_tasks, run_with_cache
from pisama._engine.cache import Cache
from pisama._engine.job import FileResult, Job
from pisama._engine.ledger import counted_once
from pisama._engine.outputs import RefusedOutput, require_replaceable
from pisama._engine.projects import Period, Survey
from pisama._engine.registry import select
from pisama._engine.search import find_tasks
from pisama._model import Level
from pisama._model.files import write_atomically
from pisama._reports.json import JsonReport
from pisama._reports.overview import Overview, OverviewReport
from pisama._reports.terminal import TerminalReport
from pisama._reports.totals import Report, Totals
from pisama._reports.wording import local_time

_LEVELS = {
    "info": 0,
    "warning": Level.WARNING,
    "error": Level.FAILURE,
    "failure": Level.FAILURE,
    "critical": Level.CRITICAL,
}


def make_job(detectors: str | None, exclude: str | None, ignore: list[str] | None) -> Job:
    """A job from the values of `--detectors`, `--exclude-detectors` and `--ignore`."""
    job = Job(
        detectors=None if detectors is None else _names(detectors),
        exclude=_names(exclude or ""),
        silence=frozenset([*_names(",".join(ignore or [])), *ids_in_ignore_files()]),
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
    survey: Survey | None = None,
    files_only: bool = False,
    note: str = "",
    overview: Overview | None = None,
) -> int:
    """Analyse, write each report, and give the exit code.

    The HTML report opens with the `note`, and the projects of a `survey`. With `files_only`, the
    caller prints.
    """
    totals = Totals(fail_on, _threshold(fail_on))
    if not any(os.path.lexists(path.expanduser()) for path in paths):
        stop(f"{paths[0]}: no such file or folder")
    if html and junit and html.resolve() == junit.resolve():
        stop("--html and --junit name the same file")
    with ExitStack() as stack:
        stack.enter_context(output_errors())
        if html or junit:
            stack.enter_context(outlasting_a_closed_pipe())
            stack.push(partial(_announce, html))
        reports: list[Report] = []
        if html:
            from pisama._reports.html import HtmlReport, render_run

            job = replace(job, view=render_run)
            reports.append(HtmlReport(*_output(stack, html, paths), totals, note))
        if junit:
            from pisama._reports.junit import JUnitReport

            reports.append(JUnitReport(*_output(stack, junit, paths), totals))
        if as_json:
            reports.append(JsonReport(sys.stdout, totals, min_severity or 0, with_analysis))
        elif not files_only:
            shown_from = Level.WARNING if min_severity is None else min_severity
            reports.append(
                OverviewReport(totals, shown_from, overview)
                if overview
                else TerminalReport(totals, shown_from, quiet)
            )
        ignored = IgnoredIds(job.silence)
        found = results(paths, job, workers, dask, priced=True)
        for result in stack.enter_context(closing(found)):
            if survey and not survey.admit(result):
                continue
            totals.add(result)
            ignored.add(result)
            if result.error and (as_json or quiet or files_only):
                warn(result.error["message"], "error")
            if result.status != "skipped":
                for each in reports:
                    each.add(result)
        totals.projects = survey.projects() if survey else []
        for each in reports:
            each.finish()
        ignored.finish(totals.projects)
        _name_copies(totals.copies)
        _name_skipped(totals.skipped, job)
        if not totals.results:
            stop(nothing_found(paths, survey.period if survey else (job.since, job.until)))
    return 1 if totals.failed else 0


def nothing_found(paths: Sequence[Path], period: Period) -> str:
    """Why a command has no result."""
    where = str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    limits = [
        f"{word} {local_time(moment)}"
        for word, moment in zip(("since", "until"), period, strict=True)
        if moment
    ]
    if not limits:
        return f"nothing to analyse in {where}"
    return (
        f"nothing to analyse in the period {' '.join(limits)}: no run in {where} was active then. "
        "Widen it with --since or --until"
    )


def _name_copies(copies: dict[str, str]) -> None:
    if copies:
        pairs = [f"{copy} (of {original})" for copy, original in copies.items()]
        warn(f"not counted again, as copies: {some_of(pairs)}", "note")


def _name_skipped(files: list[str], job: Job) -> None:
    """Those named like logs come first. A search for one format names no others."""
    first = [file for file in files if job.is_named_like_a_log(Path(file))]
    files = first if job.reader else list(dict.fromkeys([*first, *files]))
    if files:
        warn(f"skipped, as no trace was recognised: {some_of(files)}", "note")


def _announce(html: Path | None, error_type: object, *_: object) -> None:
    """Runs once the page is in place."""
    if html and error_type is None:
        warn(str(html), "HTML report")


def results(
    paths: Sequence[Path],
    job: Job,
    workers: int | None = None,
    dask: str | None = None,
    *,
    priced: bool = False,
) -> Generator[FileResult, None, None]:
    """Each result in order, with warnings and a progress bar on stderr.

    With `priced`, its `stats` have a `cost`. A copy of another run has the status `skipped`.
    """
    with closing(_analysed(paths, job, workers, dask)) as analysed:
        yield from counted_once(analysed, priced=priced, look_ahead=True)


def _analysed(
    paths: Sequence[Path], job: Job, workers: int | None, dask: str | None
) -> Generator[FileResult, None, None]:
    if dask:
        paths = [path.absolute() for path in paths]
    tasks = list(dict.fromkeys(find_tasks(paths, job.reader)))
    gc.freeze()  # What is loaded by now stays: neither workers nor the exit need look through it.

    def executor_for(files: int) -> AbstractContextManager[Executor | None]:
        return _executor(min(workers or _cores(), files), dask)

    with ExitStack() as stack:
        if cache := Cache.of(job):
            stack.callback(cache.close)
            batches = run_with_cache(job, tasks, cache, executor_for)
        else:
            batches = run_tasks(job, tasks, stack.enter_context(executor_for(len(tasks))))
        stack.callback(batches.close)
        for batch in with_progress(batches, len(tasks)):
            for result in batch:
                for warning in result.warnings:
                    warn(warning)
                yield result


@contextmanager
def _executor(workers: int, dask: str | None) -> Iterator[Executor | None]:
    if dask:
        from pisama._cli.cluster import dask_executor

        with dask_executor(dask) as cluster:
            yield cluster
    elif workers > 1:
        with process_pool(workers) as pool:
            yield pool
    else:
        yield None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _output(stack: ExitStack, path: Path, inputs: Sequence[Path]) -> tuple[TextIO, TextIO]:
    """A report's file and a spool for it, opened before the work so that a bad path fails fast."""
    try:
        require_replaceable(path, inputs)
        stream = stack.enter_context(write_atomically(path))
    except RefusedOutput as error:
        stop(error)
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
