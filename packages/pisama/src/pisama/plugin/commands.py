"""For a command of your own, with the options, reports and exit codes of `pisama check`."""

from typing import TYPE_CHECKING

from pisama._cli import options, reference
from pisama._cli.options import stop, warn
from pisama._lazy import lazy_exports

if TYPE_CHECKING:
    from pisama._cli.batch import make_job, nothing_found, report, results
    from pisama._engine.fingerprints import is_random_id
    from pisama._engine.projects import Project, Survey, notes_of, share_of
    from pisama._engine.stats import Tally
    from pisama._engine.store import cached_files
    from pisama._model.files import write_atomically
    from pisama._reports.overview import Overview
    from pisama._reports.screen import Screen
    from pisama._reports.terminal import print_heading
    from pisama._reports.wording import (
        agent_count,
        bound,
        compact,
        count,
        duration,
        local_time,
        printable,
    )
else:
    # On use, so that `--help` is quick.
    __getattr__ = lazy_exports(
        __name__,
        {
            "pisama._cli.batch": "make_job nothing_found report results",
            "pisama._engine.fingerprints": "is_random_id",
            "pisama._engine.projects": "Project Survey notes_of share_of",
            "pisama._engine.stats": "Tally",
            "pisama._engine.store": "cached_files",
            "pisama._model.files": "write_atomically",
            "pisama._reports.overview": "Overview",
            "pisama._reports.screen": "Screen",
            "pisama._reports.terminal": "print_heading",
            "pisama._reports.wording": (
                "agent_count bound compact count duration local_time printable"
            ),
        },
    )

__all__ = [
    "Overview",
    "Project",
    "Screen",
    "Survey",
    "Tally",
    "agent_count",
    "bound",
    "cached_files",
    "compact",
    "count",
    "duration",
    "is_random_id",
    "local_time",
    "make_job",
    "notes_of",
    "nothing_found",
    "options",
    "print_heading",
    "printable",
    "reference",
    "report",
    "results",
    "share_of",
    "stop",
    "warn",
    "write_atomically",
]
