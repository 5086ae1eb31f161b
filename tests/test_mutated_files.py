"""Whatever is done to a file of any format, it is analysed or refused with our own error."""

import gzip
import json
import random
import shutil

import pytest

from pisama import TraceError, analyze
from pisama._reports.html import budget
from support.commands import pisama, results, sample_traces
from support.pages import Page

ODD_VALUES = [None, True, -1, 1e300, "", "\ud800\x00", "main", [], [[]], [None], {}, {"type": []}]


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def with_other_values(content, chance):
    try:
        records = [json.loads(content)]
    except ValueError:
        records = [json.loads(line) for line in content.splitlines() if line.strip()]
    places = list(slots(records))
    leaves = [holder[key] for holder, key in places if isinstance(holder[key], str)]
    for holder, key in chance.sample(places, min(3, len(places))):
        if isinstance(holder, dict) and chance.random() < 0.3:
            del holder[key]
        else:
            holder[key] = chance.choice(chance.choice([ODD_VALUES, leaves]))
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def with_other_bytes(content, chance):
    start, end = sorted(chance.randrange(len(content)) for _ in range(2))
    lines = content.splitlines(keepends=True)
    return chance.choice(
        [
            content[:end],
            content[:start] + content[end:],
            content[:start] + chance.randbytes(3) + content[start + 3 :],
            b"".join(chance.choices(lines, k=len(lines))),
        ]
    )


@pytest.mark.parametrize(
    "sample", list(sample_traces()), ids=lambda path: "/".join(path.parts[-2:])
)
def test_a_mutated_file_never_crashes_a_reader_or_detector(sample, tmp_path):
    shutil.copytree(sample.parent, tmp_path / "copy")
    target = tmp_path / "copy" / sample.name
    packed = sample.suffix == ".gz"
    content = (gzip.decompress if packed else bytes)(sample.read_bytes())
    is_json = ".json" in sample.name or sample.suffix == ".traj"
    for seed in range(30):
        mutate = with_other_values if is_json and seed % 3 else with_other_bytes
        mutated = mutate(content, random.Random(seed))
        target.write_bytes(gzip.compress(mutated) if packed else mutated)
        try:
            assessments = analyze(target).detector_assessments
        except TraceError as error:
            assert str(tmp_path) in str(error), seed
        else:
            errors = [each for each in assessments if each["assessment"] == "error"]
            # The reader's own entry says that too much was damaged.
            assert [each for each in errors if each["detector_name"] != "reader"] == [], seed


@pytest.mark.slow
def test_the_html_report_takes_whatever_is_analysed(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "ROOM", 20_000)
    (folder := tmp_path / "runs").mkdir()
    samples = (path for path in sample_traces() if path.suffix in (".json", ".jsonl"))
    for number, sample in enumerate(samples):
        for seed in range(8):
            mutated = with_other_values(sample.read_bytes(), random.Random(seed))
            (folder / f"{number}-{seed}{sample.suffix}").write_bytes(mutated)
    check = ("check", folder, "--json", "--workers", 1)
    plain = [(each["file"], each["error"]) for each in results(pisama(*check))]
    with_page = results(pisama(*check, "--html", tmp_path / "page.html"))
    assert [(each["file"], each["error"]) for each in with_page] == plain
    assert len(Page(tmp_path / "page.html").rows) == len(plain) > 50
