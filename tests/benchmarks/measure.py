"""What the benchmarks share."""

import gzip
import json
import subprocess
import tempfile
import time


def rows(path):
    """The records of a JSONL file, gzipped or not."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def cpu_seconds(function, repeat=3):
    """The least CPU time of several runs."""
    times = []
    for _ in range(repeat):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def offline(python, script, payload=None):
    """Run a script with the network shut. It reads JSON on stdin and prints JSON last."""
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            ["unshare", "-rn", str(python), "-c", script],
            input=json.dumps(payload),
            env={"HOME": home, "PATH": "/usr/bin:/bin"},
            cwd=home,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return json.loads(done.stdout.splitlines()[-1])


def share(count, total):
    return f"{count} of {total} ({count / total:.1%})" if total else "0 of 0"
