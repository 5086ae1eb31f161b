"""A progress bar that appears only on a terminal, and only once the work proves long."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")
_PATIENCE_SECONDS = 0.5


def with_progress(batches: Iterable[list[_T]], total: int) -> Iterator[list[_T]]:
    if not sys.stderr.isatty():
        yield from batches
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    # No refresh thread, as worker processes are forked meanwhile.
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task("Analysing", total=total)
    next_draw = time.monotonic() + _PATIENCE_SECONDS
    try:
        for batch in batches:
            bar.advance(task)
            if time.monotonic() > next_draw:
                bar.start()
                bar.refresh()
                next_draw = time.monotonic() + 0.1
            yield batch
    finally:
        if bar.live.is_started:
            bar.stop()
