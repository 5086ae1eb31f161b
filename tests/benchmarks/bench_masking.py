"""Masking: secrets hidden, ordinary text kept, findings kept by `scrub`, and speed."""

import gzip
import json
import re
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from measure import cpu_seconds

from pisama import analyze_many, scrub_file
from pisama.plugin import mask
from support.secret_spellings import spellings

SEEDS = range(100, 120)
LEFT_UNREAD = ("cc-backend", "agent-swarm")
READABLE = {
    "hashes": r"\b(?=\d*[a-f])(?=[a-f]*\d)(?:[\da-f]{40}|[\da-f]{64}|[\da-f]{7,12})\b",
    "UUIDs": r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b",
    "ids of calls and requests": r"\b(?:toolu|msg|req)_\w{20,}",
    "versions": r"(?<![\w.])v?\d+\.\d+\.\d+(?![.\d])",
    "paths": r"(?<![\w:/@])(?:/[\w.-]+){2,}",
    "words": r"\b[A-Za-z]{4,}\b",
}
SETS = """agents claude-code claude-code-scripted claude-code-wild formats frameworks producers
reported"""
HOSTILE = [
    *("a", "aB3", "aB3/", "1", "1.", "1-", "@", "a@", "a.", "\\", "\\n", '"', "eyJ", "eyJaaaaaa."),
    *("password=", 'password="', "password ", "pass", "key:", "token=a(", "cookie: a=", "://a:"),
    *("://a:b@", "curl ", "mysql -p", 'curl "', "bearer ", "sk-", "sk-1/", "ya29.", "ABSK/", "$6$"),
    *("-----BEGIN PRIVATE KEY-----", "-----BEGIN PRIVATE KEY----- 1", "echo aaa | sudo -S "),
]


def secrets_hidden():
    hidden = defaultdict(list)
    for spelling in (each for seed in SEEDS for each in spellings(seed)):
        is_hidden = not spelling.leaks_into(mask(spelling.text))
        for group in (spelling.group, "all", *["kept aside"] * spelling.kept_aside):
            hidden[group].append(is_hidden)
    print("| Spellings | Tried | Masked |\n|---|---|---|")
    for group, results in sorted(hidden.items()):
        print(f"| {group} | {len(results)} | {sum(results) / len(results):.1%} |")


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif isinstance(value, dict):
        yield from texts_in(
            [item for key, item in value.items() if key not in ("signature", "data")]
        )


def messages_of(files):
    texts = set()
    for file in files:
        with gzip.open(file) as lines:
            records = (json.loads(line) for line in lines if line.rstrip().endswith(b"}"))
            texts.update(texts_in([record.get("message") for record in records]))
    return sorted(texts)


def text_kept(name, texts):
    changed = {text: masked for text in texts if (masked := mask(text)) != text}
    print(f"\n{name}: {len(changed):,} of {len(texts):,} distinct texts change")
    print("\n| Kind | Distinct | Masked somewhere |\n|---|---|---|")
    for kind, pattern in READABLE.items():
        find = re.compile(pattern).findall
        every = {part for text in texts for part in find(text)}
        lost = {part for text in changed for part in find(text) if part not in changed[text]}
        print(f"| {kind} | {len(every):,} | {len(lost):,} ({len(lost) / len(every):.2%}) |")


def findings(folder):
    return Counter(
        (Path(result.file).relative_to(folder), issue.type, issue.severity, issue.id)
        for result in analyze_many(folder)
        for issue in result.issues
    )


def findings_kept(data, names):
    print("\n| Set | Findings | Lost in the copy | New in the copy |\n|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as copy:
            scrub_file(data / name, copy)
            before, after = findings(data / name), findings(Path(copy))
        lost, new = (
            ", ".join(f"{n} {kind}" for kind, n in Counter(key[1] for key in keys).items())
            for keys in (before - after, after - before)
        )
        print(f"| {name} | {before.total()} | {lost or 0} | {new or 0} |", flush=True)


def speed(texts):
    sample = texts[::10]
    seconds = cpu_seconds(lambda: list(map(mask, sample)), 2)
    print(f"\nOrdinary text: {seconds / sum(map(len, sample)) * 1e6:.2f} s of CPU for 1 MB")
    times = {
        unit: [cpu_seconds(partial(mask, unit * (size // len(unit))), 1) for size in (10**5, 10**6)]
        for unit in HOSTILE
    }
    unit, (small, large) = max(times.items(), key=lambda row: row[1][1])
    print(f"Hostile text, at worst ({unit!r}): {large:.1f} s for 1 MB, {small:.2f} s for 100 kB")


def run(data, published):
    secrets_hidden()
    sessions = sorted((data / "claude-code-wild" / "projects").rglob("*.jsonl.gz"))
    unread = [file for file in sessions if any(name in str(file) for name in LEFT_UNREAD)]
    texts = messages_of(file for file in sessions if file not in unread)
    text_kept("Projects read while the masking was written", texts)
    text_kept("Projects left unread", messages_of(unread))
    speed(texts)
    findings_kept(data, SETS.split())
