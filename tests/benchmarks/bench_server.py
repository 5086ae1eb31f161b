"""`pisama serve` under 50 clients for a minute on loopback: errors, latency and memory."""

import http.client
import json
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from urllib.parse import urlsplit

import psutil

from support.service import serving, trajectory

CLIENTS = 50
SECONDS = 60
SAMPLES = 6


def request(client, turn):
    """A route, a body with new names in it, so that any cache grows, and the right answer."""
    name = f"file_{client}_{turn}"
    healthy = trajectory(*(f"cat {name}_{number}.md" for number in range(20)))
    looping = trajectory(*[f"cat {name}.md"] * 6)
    sources = [f"The bridge in {name} was opened in 1932."]
    claim = {"specification": {"sources": sources}, "output": sources[0].replace("1932", "1957")}
    events = [{"type": "tool_call", "name": name, "args": {}}]
    rule = {"system_prompt": f"Never call {name}.", "trace_events": events}
    return [
        ("/evaluate", {"trace": healthy}, '"passed": true'),
        ("/evaluate", claim, '"passed": false'),
        ("/atif/analyze", {"trajectory": looping}, '"has_failures": true'),
        ("/evaluate/detect/specification-compliance", rule, '"detected": true'),
        ("/healing/trigger/sync", {"detection_type": "loop"}, "Fix for loop"),
    ][(client + turn) % 5]


def keep_asking(url, client, until):
    """With no retry, so that every error counts."""
    address, seconds, errors = urlsplit(url), [], Counter()
    with closing(http.client.HTTPConnection(address.netloc, timeout=30)) as connection:
        for turn in count():
            route, body, expected = request(client, turn)
            if (started := time.monotonic()) > until:
                break
            try:
                headers = {"Authorization": "Bearer key"}
                connection.request("POST", address.path + route, json.dumps(body), headers)
                response = connection.getresponse()
                if expected not in response.read().decode() or response.status != 200:
                    errors[f"wrong answer of {route} ({response.status})"] += 1
            except (OSError, http.client.HTTPException) as error:
                errors[type(error).__name__] += 1
                connection.close()
            seconds.append(time.monotonic() - started)
    return seconds, errors


def run(data, published):
    with serving(PISAMA_API_KEY="key") as server, ThreadPoolExecutor(CLIENTS) as pool:
        process, until, sizes = psutil.Process(server.pid), time.monotonic() + SECONDS, []
        clients = [pool.submit(keep_asking, server.url, each, until) for each in range(CLIENTS)]
        for _ in range(SAMPLES):
            time.sleep(SECONDS / SAMPLES)
            sizes.append(process.memory_info().rss / 2**20)
        seconds = [each for client in clients for each in client.result()[0]]
        errors = sum((client.result()[1] for client in clients), Counter())
        cpu = sum(process.cpu_times()[:2])
    percentiles = statistics.quantiles(seconds, n=100)
    print(f"{CLIENTS} clients, {SECONDS} s: {len(seconds)} requests, errors: {dict(errors) or 0}")
    print(f"server CPU, start included: {cpu / len(seconds) * 1000:.1f} ms a request")
    print(f"latency: median {percentiles[49] * 1000:.0f} ms, p99 {percentiles[98] * 1000:.0f} ms")
    print(f"MiB every {SECONDS // SAMPLES} s: {', '.join(f'{size:.1f}' for size in sizes)}")
