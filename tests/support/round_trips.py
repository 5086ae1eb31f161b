"""What Pisama makes of a trace. As a program, it prints that for each native trace on stdin."""

import json
import sys
from dataclasses import asdict

from pisama import analyze, load_trace
from pisama._engine.stats import Tally, account_of, partly_logged


def stats(trace):
    return Tally.of(account_of(trace, [], 0).steps).to_dict()


def outcome(trace):
    result = asdict(analyze(trace))
    del result["execution_time_ms"]
    told = result | {"format": trace.format, "stats": stats(trace)}
    told["partly_logged"] = sorted(partly_logged(trace))
    return json.loads(json.dumps(told, default=str))


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(outcome(load_trace(line))))
