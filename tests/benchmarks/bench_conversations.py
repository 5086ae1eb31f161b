"""The rules behind the typed functions on real conversations: alarms, and blame for a failure."""

import gzip
import json
import re
import time
from collections import Counter

from measure import rows, share

from pisama import Span, SpanKind, Trace, analyze, load_trace

RULES = """communication completion context_neglect context_pressure convergence coordination
corruption decomposition derailment persona_drift specification withholding"""
NOT_AGENTS = ("human", "computer_terminal", "system", "user")


def run(data, published):
    alarms(data / "tool-runs")
    for folder in ("algorithm-generated", "hand-crafted"):
        files = sorted((data / "who-and-when" / folder).glob("*.gz"))
        logs = [json.loads(gzip.decompress(file.read_bytes())) for file in files]
        cases = [
            (log["history"], log["question"], log["mistake_agent"], int(log["mistake_step"]))
            for log in logs
        ]
        blame(f"Who&When, {folder}", cases)
    cases = rows(data / "agentrx" / "cases.jsonl.gz")
    for source in ("magentic-one", "tau-retail"):
        blame(f"AgentRx, {source}", [root_cause(c) for c in cases if c["source"] == source])


def alarms(folder):
    runs, seconds, counts = Counter(), Counter(), Counter()
    for file in sorted(folder.glob("*.jsonl.gz")):
        for row in rows(file):
            trace = load_trace(row["trajectory"])
            runs[row["solved"]] += 1
            for name in RULES.split():
                started = time.process_time()
                (outcome,) = analyze(trace, [name]).detector_assessments
                seconds[name] += time.process_time() - started
                counts[name, row["solved"], outcome["assessment"]] += 1
    print(
        "| Rule | Solved runs flagged | Failed runs flagged | Abstained | Errors | CPU ms a run |"
    )
    print("|---|---|---|---|---|---|")
    for name in RULES.split():
        flagged = [share(counts[name, solved, "finding"], runs[solved]) for solved in (True, False)]
        unjudged = [counts[name, True, x] + counts[name, False, x] for x in ("abstained", "error")]
        cells = [name, *flagged, *unjudged, f"{1000 * seconds[name] / runs.total():.1f}"]
        print("|", " | ".join(map(str, cells)), "|")


def root_cause(case):
    wanted = str(case["root_cause"]["failure_id"])
    failure = next(each for each in case["failures"] if str(each["failure_id"]) == wanted)
    return case["messages"], None, failure["failed_agent"], int(failure["step_number"]) - 1


def speaker(message):
    name = "assistant" if message["role"] == "tool" else message.get("name") or message["role"]
    return name.partition(" (")[0].lower()


def conversation(messages, question):
    """Each message is its speaker's reply, and an addressed one is also its receiver's prompt."""
    spans, briefed = [], set(NOT_AGENTS)
    for step, message in enumerate(messages):
        name, text = speaker(message), {"value": message["content"] or ""}
        if name not in briefed and question and "name" in message:  # A team that shares one task.
            briefed.add(name)
            task = {"value": question}
            spans.append(Span(kind=SpanKind.USER_INPUT, input_data=task, agent_id=name))
        addressed = re.search(r"-> (\w+)", message["role"])
        if name == "human" or addressed:
            receiver = addressed[1].lower() if addressed else "orchestrator"
            sent = {"sender": name, "receiver": receiver}
            fields = {"kind": SpanKind.MESSAGE, "agent_id": receiver, "attributes": sent}
        else:
            fields = {"kind": SpanKind.LLM, "agent_id": name}
        spans.append(Span(output_data=text, step=step, **fields))
    return Trace(spans=spans)


def cited_step(messages, question):
    """The last message that the most severe finding cites, counted from 0."""
    chat = messages[0]["role"] == "system"
    trace = load_trace({"messages": messages}) if chat else conversation(messages, question)
    for issue in analyze(trace, RULES.split()).issues:
        if steps := [item["step"] for item in issue.evidence if item["step"] is not None]:
            return max(steps) - chat
    return None


def blame(title, cases):
    commonest = Counter(step for *_, step in cases).most_common(1)[0][0]
    hits = Counter()
    for messages, question, agent, step in cases:
        names = [speaker(message) for message in messages]
        text, turns = Counter(), Counter()
        for name, message in zip(names, messages, strict=True):
            if name not in NOT_AGENTS:
                text[name] += len(message["content"] or "")
                turns[name] += 1
        others = ("orchestrator", *NOT_AGENTS)
        guesses = {
            "These rules": cited_step(messages, question),
            "First worker": next((at for at, x in enumerate(names) if x not in others), None),
            f"Always step {commonest}": min(commonest, len(names) - 1),
            "Agent with most messages": names.index(turns.most_common(1)[0][0]),
            "Agent with most text": names.index(text.most_common(1)[0][0]),
            "Last message": len(names) - 1,
        }
        for rule, guess in guesses.items():
            hits[rule, "guess"] += guess is not None
            hits[rule, "agent"] += guess is not None and names[guess] == agent.lower()
            hits[rule, "step"] += guess == step
    print(f"\n| {title} | Makes a guess | Agent right | Step right |\n|---|---|---|---|")
    for rule in guesses:
        cells = (share(hits[rule, what], len(cases)) for what in ("guess", "agent", "step"))
        print(f"| {rule} | {' | '.join(cells)} |")
