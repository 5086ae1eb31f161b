"""What ten times the input costs, in every reader and detector."""

import gc
import json
import tempfile
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path

from copies import renamed
from measure import cpu_seconds

from pisama import Abstain, Agent, AgentOutcome, Trace, load_trace
from pisama._engine.registry import detectors
from support.commands import sample_traces
from support.spans import call, says, user

# Below this, the clock's noise is larger than the work.
_MEASURABLE_SECONDS = 0.002
_PROSE = "Module {} failed 3 of 40 checks in src/app.py, so we should fix the parser first. "


def team(agents=4, steps=40, files=8, sentences=3):
    """Agents that read, edit, test and report at the same time."""
    members = [Agent("main")]
    spans = [user("Fix the failing checks.")]
    for number in range(agents):
        name = f"agent-{number}"
        text = "".join(_PROSE.format(n + number) for n in range(sentences))
        spans += [spawn := call("Task", text, prompt=text), user(text, agent=name)]
        spawn.peer = name
        members.append(
            Agent(name, name, "coder", "main", text, text, AgentOutcome.COMPLETED),
        )
        members[-1].spawn_id = members[-1].result_id = spawn.span_id
    for step in range(steps):
        for member in members[1:]:
            do, path = partial(call, agent=member.agent_id), f"/repo/src/{step % files}.py"
            spans += [
                do("Read", member.brief, file_path=path),
                do("Edit", file_path=path, old_string=f"x = {step}", new_string=f"x = {step + 1}"),
                do("Bash", "1 failed", "error", command=f"rm -f {step}.log; git stash; pytest"),
                do("WebFetch", member.brief, url=f"https://example.com/{step}"),
                do("SendMessage", to="agent-0", message=member.brief),
                says(member.brief, agent=member.agent_id),
            ]
    spans.append(says(f"All tests pass. {members[-1].brief}"))
    for index, span in enumerate(spans):
        span.start_time = datetime(2026, 3, 1, tzinfo=timezone.utc) + timedelta(seconds=index)
    return Trace(spans=spans, agents=members, format="claude_code")


SHAPES = {
    "spans": lambda times: team(steps=50 * times),
    "agents": lambda times: team(agents=40 * times, steps=4),
    "files": lambda times: team(steps=50 * times, files=50 * times),
    "text": lambda times: team(steps=2, sentences=100 * times),
}


def grown(content, times):
    """A log with its lines, or a document with its outermost lists, repeated."""
    if b"\n{" in content.strip():
        return b"".join(renamed(content.strip() + b"\n", number) for number in range(times))

    def repeat(value):
        if isinstance(value, list):
            text = json.dumps(value).encode()
            return [item for n in range(times) for item in json.loads(renamed(text, n))]
        return {k: repeat(v) for k, v in value.items()} if isinstance(value, dict) else value

    return json.dumps(repeat(json.loads(content))).encode()


def run(data, published):
    gc.disable()
    ratios = defaultdict(float)

    def compare(name, small, large):
        if (seconds := cpu_seconds(large)) > _MEASURABLE_SECONDS * 10:
            ratios[name] = max(ratios[name], seconds / cpu_seconds(small, repeat=7))

    def compare_detectors(shape, small, large):
        for name, detector in detectors().items():
            if small.format in (detector.formats or [small.format]):
                runs = (partial(_detect, detector, trace) for trace in (small, large))
                compare(f"detector {name}, {shape}", *runs)

    for shape, make in SHAPES.items():
        compare_detectors(shape, make(1), make(10))
        gc.collect()
    with tempfile.TemporaryDirectory() as folder:
        for sample in sample_traces():
            if sample.suffix not in (".json", ".jsonl", ".traj"):
                continue
            content = sample.read_bytes()
            paths = [Path(folder, name, sample.name) for name in ("small", "large")]
            for path, times in zip(paths, (1, 10), strict=True):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(grown(content, times * (300_000 // len(content) + 1)))
            with suppress(ValueError):  # Not every format allows the repetition.
                small, large = map(load_trace, paths)
                compare(f"reader {small.format}", *(partial(load_trace, path) for path in paths))
                compare_detectors(small.format, small, large)
            gc.collect()
    gc.enable()
    worst = sorted(ratios.items(), key=lambda item: -item[1])
    print(f"{len(worst)} measurable cases; the median ratio is {worst[len(worst) // 2][1]:.1f}")
    for name, ratio in worst[:15]:
        print(f"{ratio:6.1f}  {name}")


def _detect(detector, trace):
    with suppress(Abstain):
        detector(trace)
