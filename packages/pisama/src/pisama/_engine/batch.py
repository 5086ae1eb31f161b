"""Many files, shared among workers."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from itertools import chain, starmap

from pisama._engine.cache import Cache
from pisama._engine.job import Examined, FileResult, Job, failure
from pisama._engine.ledger import counted_once
from pisama._engine.neighbours import Neighbours
from pisama._engine.registry import select
from pisama._engine.search import Task, find_tasks

_IN_FLIGHT = 64


def analyze_many(
    paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    *,
    executor: Executor | None = None,
    detectors: Sequence[str] | None = None,
) -> Iterator[FileResult]:
    """Analyse files and folders, in this process or on any executor, and yield results in order.

    A file that cannot be analysed gives a result with an `error`. Files in a folder that are no
    trace give none, and nor does a copy of an earlier run.
    """
    job = Job(detectors=None if detectors is None else tuple(detectors))
    select(job.detectors, "")
    tasks = find_tasks([paths] if isinstance(paths, str | os.PathLike) else paths)
    batches = run_tasks(job, tasks, executor, borrowed=True)
    results = counted_once(chain.from_iterable(batches), priced=True, look_ahead=False)
    return (result for result in results if result.status != "skipped")


@contextmanager
def process_pool(workers: int | None = None) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=gc.get_threshold()[:1])
    try:
        yield pool
    except BaseException:
        # Or the pool would wait for the files under way. No public call ends them before 3.14.
        for worker in list((pool._processes or {}).values()):
            worker.terminate()
        raise
    finally:
        # Before Python 3.12, a pool that loses its workers to Ctrl-C prints a traceback for a
        # task that was cancelled in any other way.
        pool.shutdown(cancel_futures=True)


def _start_worker(threshold: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # On Ctrl-C it ends at once, without a traceback.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.set_threshold(threshold)  # Only a forked worker inherits it.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed outright cannot end its workers."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def run_tasks(
    job: Job, tasks: Iterable[Task], executor: Executor | None, *, borrowed: bool = False
) -> Generator[list[FileResult], None, None]:
    """The results of each task, in order. Only a bounded number wait in memory.

    A `borrowed` executor outlives the run, so the tasks left on it are cancelled.
    """
    neighbours = Neighbours(job)
    with closing(_examine(job, tasks, executor, borrowed=borrowed)) as examined:
        yield from (neighbours.judge(each.results) for each in examined)


def run_with_cache(
    job: Job,
    tasks: Sequence[Task],
    cache: Cache,
    executor_for: Callable[[int], AbstractContextManager[Executor | None]],
) -> Generator[list[FileResult], None, None]:
    """As `run_tasks`. `executor_for` is told how many files must be read."""
    neighbours = Neighbours(job, cache)
    known = list(map(cache.answers, tasks))
    unknown = [task for task, is_known in zip(tasks, known, strict=True) if not is_known]
    with executor_for(len(unknown)) as executor, closing(_examine(job, unknown, executor)) as fresh:
        for task, is_known in zip(tasks, known, strict=True):
            if (results := cache.results(task) if is_known else None) is None:
                examined = job(*task) if is_known else next(fresh)
                cache.keep(task, examined)
                results = examined.results
            yield neighbours.judge(results)


def _examine(
    job: Job, tasks: Iterable[Task], executor: Executor | None, *, borrowed: bool = False
) -> Generator[Examined, None, None]:
    if executor is None:
        yield from starmap(job, tasks)
        return
    waiting = iter(tasks)
    pending: deque[tuple[Task, Future[Examined]]] = deque()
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
                yield Examined([failure(task[0], error)]) if error else future.result()
        finally:
            if borrowed:
                for _, future in pending:
                    future.cancel()


def _submit(executor: Executor, job: Job, task: Task) -> Future[Examined]:
    try:
        return executor.submit(job, *task)
    except BrokenExecutor as error:
        future: Future[Examined] = Future()
        future.set_exception(error)
        return future
