"""For a command of your own, with the options, reports and exit codes of `pisama check`."""

from typing import TYPE_CHECKING

from pisama._cli import options, reference
from pisama._cli.options import stop, warn
from pisama._lazy import lazy_exports

if TYPE_CHECKING:
    from pisama._cli.batch import make_job, report, results
    from pisama._reports.wording import agent_count, bound, compact, printable
else:
    # On use, so that `--help` is quick.
    __getattr__ = lazy_exports(
        __name__,
        {
            "pisama._cli.batch": "make_job report results",
            "pisama._reports.wording": "agent_count bound compact printable",
        },
    )

__all__ = [
    "agent_count",
    "bound",
    "compact",
    "make_job",
    "options",
    "printable",
    "reference",
    "report",
    "results",
    "stop",
    "warn",
]
