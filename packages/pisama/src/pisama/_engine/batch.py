"""Many files: finding them, and sharing them among workers."""

import gc
import os
import signal
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pisama._engine.job import FileResult, Job, failure
from pisama._engine.loading import reader_for
from pisama._engine.registry import select
from pisama._model import TraceError
from pisama._readers.source import Source

Task = tuple[Path, bool]
"""A path, and whether the user named it."""

_IN_FLIGHT = 64
_NEVER_SEARCHED = {".git", ".venv", "node_modules", "__pycache__"}


def analyze_many(
    paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    *,
    executor: Executor | None = None,
    detectors: Sequence[str] | None = None,
) -> Iterator[FileResult]:
    """Analyse files and folders, in this process or on any executor, and yield results in order.

    A file that cannot be analysed gives a result with an `error`. Files in a folder that are no
    trace give none.
    """
    job = Job(detectors=None if detectors is None else tuple(detectors))
    select(job.detectors, "")
    tasks = find_tasks([paths] if isinstance(paths, str | os.PathLike) else paths)
    batches = run_tasks(job, tasks, executor, borrowed=True)
    return (result for batch in batches for result in batch if result.status != "skipped")


def find_tasks(
    paths: Iterable[str | os.PathLike[str]], reader: str | None = None
) -> Iterator[Task]:
    for path in (Path(each).expanduser() for each in paths):
        if not os.path.isdir(path):
            yield path, True
            continue
        unreadable: list[OSError] = []
        for folder, subfolders, files in os.walk(path, onerror=unreadable.append):
            if _is_one_run(Path(folder), reader):
                subfolders.clear()
                yield Path(folder), False
            else:
                subfolders[:] = sorted(set(subfolders) - _NEVER_SEARCHED)
                yield from ((Path(folder, name), False) for name in sorted(files))
        yield from ((Path(error.filename), True) for error in unreadable)


def _is_one_run(folder: Path, reader: str | None) -> bool:
    with suppress(TraceError, OSError):
        source = Source(folder)
        return not reader_for(source, reader).is_part(source)
    return False


@contextmanager
def process_pool(workers: int | None = None) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=gc.get_threshold()[:1])
    try:
        yield pool
    finally:
        # Before Python 3.12, a pool that loses its workers to Ctrl-C prints a traceback for a
        # task that was cancelled in any other way.
        pool.shutdown(cancel_futures=True)


def _start_worker(threshold: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # On Ctrl-C it ends at once, without a traceback.
    gc.set_threshold(threshold)  # Only a forked worker inherits it.


def run_tasks(
    job: Job, tasks: Iterable[Task], executor: Executor | None, *, borrowed: bool = False
) -> Generator[list[FileResult], None, None]:
    """The results of each task, in order. Only a bounded number wait in memory.

    A `borrowed` executor outlives the run, so the tasks left on it are cancelled.
    """
    if executor is None:
        yield from (job(*task) for task in tasks)
        return
    waiting = iter(tasks)
    pending: deque[tuple[Task, Future[list[FileResult]]]] = deque()
    with ExitStack() as replacement:
        try:
            while True:
                while len(pending) < _IN_FLIGHT and (task := next(waiting, None)):
                    pending.append((task, _submit(executor, job, task)))
                if not pending:
                    return
                task, future = pending.popleft()
                if isinstance(future.exception(), BrokenExecutor):
                    # A dead worker fails every task of its pool. Alone, each shows if it was why.
                    replacement.close()
                    with process_pool(1) as alone:
                        future = _submit(alone, job, task)
                    executor = replacement.enter_context(process_pool())
                    borrowed = False
                    for index, (other, earlier) in enumerate(pending):
                        if not earlier.done() or earlier.exception():
                            pending[index] = other, _submit(executor, job, other)
                error = future.exception()
                yield [failure(task[0], error)] if error else future.result()
        finally:
            if borrowed:
                for _, future in pending:
                    future.cancel()


def _submit(executor: Executor, job: Job, task: Task) -> Future[list[FileResult]]:
    try:
        return executor.submit(job, *task)
    except BrokenExecutor as error:
        future: Future[list[FileResult]] = Future()
        future.set_exception(error)
        return future
