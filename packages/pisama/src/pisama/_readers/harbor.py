"""Harbor trials and jobs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pisama._model import Trace, TraceError
from pisama._readers import codex, openhands, swe_agent
from pisama._readers._builder import Builder
from pisama._readers._usage import usage_of
from pisama._readers._values import content_text, object_at, objects
from pisama._readers.atif import AtifFacts, add_trajectory
from pisama._readers.source import Reader, Source

_OWN_LOGS = (
    ("sessions/**/rollout-*.jsonl", codex.READER),
    ("openhands.trajectory.json", openhands.READER),
    ("*swe-agent.trajectory.json", swe_agent.READER),
)


def _is_trial(folder: Path) -> bool:
    if (folder / "agent").is_dir() or (folder / "steps").is_dir():
        marks = ("result.json", "trial.log", "agent/trajectory.json")
        return any((folder / mark).is_file() for mark in marks)
    return (folder / "result.json").is_file() and "trial_name" in _document(folder, "result.json")


def _document(folder: Path, name: str) -> dict[str, Any]:
    return Source(folder / name).first if (folder / name).is_file() else {}


def _is_job(source: Source) -> bool:
    return source.path is not None and source.is_folder and not _is_trial(source.path)


def _recognises(source: Source) -> bool:
    if source.path is None or not source.is_folder:
        return source.path is not None and {"trial_name", "agent_info"} <= source.first.keys()
    return _is_trial(source.path) or any(map(_is_trial, source.path.iterdir()))


def _read(source: Source) -> Iterator[Trace]:
    assert source.path
    if not _is_job(source):
        yield _trial(source.path if source.is_folder else source.path.parent)
        return
    traces = []
    for folder in sorted(source.path.iterdir()):
        try:
            traces += [_trial(folder)] if _is_trial(folder) else []
        except TraceError as error:
            source.warnings.append(str(error))
    if not traces:
        raise TraceError("; ".join(source.warnings[:3]))
    yield from traces


def _trial(folder: Path) -> Trace:
    builder, result = Builder(), _document(folder, "result.json")
    steps = objects(result.get("step_results"))
    order = {str(step.get("step_name")): number for number, step in enumerate(steps)}
    places = sorted(folder.glob("steps/*"), key=lambda at: (order.get(at.name, len(order)), at))
    for place in (folder, *places):
        _add_logs(builder, place / "agent")
    trace, logged = builder.trace, bool(builder.trace.spans)
    builder.file = str(folder / "result.json")
    builder.at(None)
    builder.model = content_text(object_at(result, "agent_info", "model_info").get("name")) or None
    if not any(span.usage for span in trace.spans):
        counts = object_at(result, "agent_result")
        names = {"input_tokens": "input", "output_tokens": "output", "cached_tokens": "cache"}
        builder.total(usage_of({key: counts.get(f"n_{n}_tokens") for key, n in names.items()}))
    raised = _add_exceptions(builder, folder, [*steps, result])
    if not logged:
        problem = f"{folder}: the trial has no agent/trajectory.json"
        if not raised:
            raise TraceError(problem)
        trace.warnings.append(problem)
    rewards = object_at(result, "verifier_result", "rewards") or _reward_files(folder / "verifier")
    reward = next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward")
    if isinstance(reward, int | float | str):
        with suppress(ValueError):
            trace.metadata.reward = float(reward)
    trace.metadata.custom["rewards"] = rewards
    trace.metadata.title = content_text(result.get("task_name")) or None
    trace.file = str(folder)
    return builder.finish(result.get("trial_name") or folder.resolve().name)


def _add_logs(builder: Builder, folder: Path) -> None:
    """Harbor writes ATIF after the run, so a crash may leave only the agent's own log."""
    if (folder / "trajectory.json").is_file():
        add_trajectory(Source(folder / "trajectory.json"), builder)
        return
    for pattern, reader in _OWN_LOGS:
        for source in map(Source, sorted(folder.glob(pattern))):
            for span in (span for trace in reader.read(source) for span in trace.spans):
                builder.append(span)
            builder.trace.warnings += source.warnings


def _add_exceptions(builder: Builder, folder: Path, results: list[dict[str, Any]]) -> bool:
    raised = list(filter(None, (object_at(each, "exception_info") for each in results)))
    for info in raised:
        builder.at(None, time=info.get("occurred_at"))
        text = f"{info.get('exception_type')}: {info.get('exception_message')}"
        builder.note("exception", text, failed=True)
    if raised or not (file := folder / "exception.txt").is_file():
        return bool(raised)
    builder.file = str(file)
    builder.note("exception", _text(file).rpartition("\n")[2], failed=True)
    return True


def _reward_files(folder: Path) -> dict[str, Any]:
    with suppress(ValueError):
        return _document(folder, "reward.json") or {"reward": float(_text(folder / "reward.txt"))}
    return {}


def _text(file: Path) -> str:
    return Source(file).read_bytes().decode("utf-8-sig", "replace").strip()


# A folder search goes into a job, so that each trial is a task of its own.
READER = Reader("harbor", _recognises, _read, is_part=_is_job, facts=AtifFacts | None)
