"""The `tool-runs` data set: real runs with a benchmark's verdict."""

import gzip
import json


def tool_runs(data):
    """Each row: `id`, `source`, `task`, `solved`, `stop_reason` and `trajectory`."""
    for path in sorted((data / "tool-runs").glob("*.jsonl.gz")):
        with gzip.open(path, "rb") as lines:
            yield from map(json.loads, lines)


def input_of(row):
    """What a user would pass to `analyze`: the ATIF trajectory, without the row's labels."""
    return row["trajectory"]
