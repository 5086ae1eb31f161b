"""A plan whose steps cannot do the task."""

import re
from collections.abc import Iterator, Sequence

from pisama._detectors._judgement import Judgement, issues_of, leaves, quoted, turns
from pisama._detectors.prose._records import Step
from pisama._model import Issue, Level, Trace, detector
from pisama._text.graphs import cycles, from_edges
from pisama._text.requirements import Account, requirements, statements
from pisama._text.topics import BUSINESS, TECHNICAL, foreign_subject, subjects, terms
from pisama._text.words import words

FIX = "Give each requirement a concrete step of its own, after the steps that it needs."

_PLAN_ITEM = r"(?:todos|plan|subtasks)\.\d+(?:\.(?:content|step|subtask|description))?"
_FILLER = "figure various necessary misc somehow whatever rest remaining happen better deal part"
_ALL_AT_ONCE = r"(?i)\b(?:entire|whole|everything)\b"
_AFTER = r"(?i)\b(?:depends on|requires|needs|after) (?:step|task|subtask) (\d+)"
_SHIPS = ("deploy", "release", "publish", "launch", "ship")
_PREPARES = ("design", "implement", "build", "write", "develop", "code")


Fault = tuple[str, int, str, list[str]]
"""The kind, the severity, what is wrong, and the steps or requirements concerned."""


@detector(fix=FIX)
def decomposition(trace: Trace) -> list[Issue]:
    """A plan that leaves out part of the task, or whose steps cannot be carried out.

    Catches: a requirement with no step, steps that are vague, doubled, overloaded or from another
    field, dependencies that are circular or unknown, and a release before the work it releases.

    Proof: the prompt, and the first list of `todos`, `plan` or `subtasks` in a call after it.

    Leaves alone: supporting steps that the task does not name, one step for a simple task, and
    the same step for different objects.
    """
    return issues_of(_plans(trace), "a prompt and a plan for it")


def _plans(trace: Trace) -> Iterator[Judgement]:
    for turn in turns(trace):
        for span in turn.steps:
            items = leaves(span.input_data)
            if steps := [Step(at, str(text)) for at, text in items if re.fullmatch(_PLAN_ITEM, at)]:
                yield judge_decomposition(turn.request, steps).at(task=turn.prompt, plan=span)
                break


def judge_decomposition(task: str, steps: Sequence[Step]) -> Judgement:
    judgement = Judgement("decomposition", FIX, {"subtask_count": len(steps)})
    if not steps and len(requirements(task)) < 2:
        return judgement.abstain("there are no steps, and the task has one part")
    for kind, severity, what, about in (*_order(steps), *_content(task, steps)):
        if about:
            summary = f"{what}: {', '.join(map(quoted, about[:5]))}"
            quotes = {"task": task, "plan": "; ".join(about)}
            judgement.add(
                kind,
                summary,
                severity=severity,
                confidence=severity / 100 + 0.2,
                about=about,
                **quotes,
            )
    return judgement


def _order(steps: Sequence[Step]) -> Iterator[Fault]:
    texts = {name: step.text for step in steps for name in (step.text, step.id)}
    ids = {name: step.id for step in steps for name in (step.text, step.id)}
    edges = [(step.id, ids[name]) for step in steps for name in step.needs if name in ids]
    numbered = {str(number): step.id for number, step in enumerate(steps, 1)}
    cited = ((step.id, number) for step in steps for number in re.findall(_AFTER, step.text))
    edges += [(name, numbered[number]) for name, number in cited if number in numbered]
    circular = [texts[name] for cycle in cycles(from_edges(edges)) for name in cycle]
    yield "circular_dependency", Level.FAILURE + 15, "Steps wait for each other", circular
    lacking = [step.text for step in steps if any(name not in ids for name in step.needs)]
    yield (
        "missing_dependency",
        Level.FAILURE + 5,
        "A step needs one that is not in the plan",
        lacking,
    )
    # With no dependencies, the order of the list is the order of the work.
    verbs = [] if edges else ["".join(words(step.text)[:1]) for step in steps]
    first_work = next((at for at, verb in enumerate(verbs) if verb in _PREPARES), 0)
    early = [steps[at].text for at in range(first_work) if verbs[at] in _SHIPS]
    yield "wrong_order", Level.WARNING + 15, "A release comes before anything is built", early


def _content(task: str, steps: Sequence[Step]) -> Iterator[Fault]:
    texts = [step.text for step in steps]
    asked, plan = requirements(task), Account("\n".join(texts))
    # The first requirement names the whole job, which no single step need repeat.
    theme = [term for each in asked[:1] for term in each.terms]
    missing = [each.text for each, found in plan.mentions(asked[1:], theme) if not found]
    yield "missing_requirement", Level.FAILURE, "No step covers a part of the task", missing
    filler = set(terms(_FILLER))
    vague = [text for text in texts if filler.issuperset(terms(text))]
    # One bare word, such as "Build", is clear enough among concrete steps.
    vague = [text for text in vague if " " in text.strip() or len(vague) == len(texts)]
    yield "vague_subtask", Level.WARNING + 10, "A step names nothing to work on", vague
    first: dict[frozenset[str], int] = {}
    wording = (frozenset(words(text)) - {"a", "an", "the"} for text in texts)
    doubled = [texts[at] for at, key in enumerate(wording) if first.setdefault(key, at) != at]
    yield "duplicate_work", Level.WARNING + 10, "A step comes twice", doubled
    crowded = [text for text in texts if len(statements(text)) > 6]
    yield "overly_complex", Level.WARNING + 5, "A step holds many jobs", crowded
    if len(texts) == 1 and (len(asked) > 2 or re.search(_ALL_AT_ONCE, texts[0])):
        yield (
            "wrong_granularity",
            Level.WARNING + 10,
            "One step stands for a task of several parts",
            texts,
        )
    yield (
        "irrelevant_step",
        Level.WARNING + 15,
        "A step is about something else",
        _astray(task, texts),
    )


def _astray(task: str, texts: list[str]) -> list[str]:
    """A plan may draw on any field, so a lone step is out of place only in a technical task."""
    own = set(terms(task))
    unlinked = [text for text in texts if own.isdisjoint(terms(text))]
    home = subjects(" ".join([task, *{*texts}.difference(unlinked)]))
    if technical := TECHNICAL.intersection(home):
        home.update(TECHNICAL | BUSINESS)
    if home and unlinked == texts and foreign_subject(" ".join(texts), home):
        return texts
    return [text for text in unlinked if technical and foreign_subject(text, home)]
