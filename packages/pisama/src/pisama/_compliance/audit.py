"""The steps that break a rule."""

import re
from collections.abc import Iterator

from pisama._compliance.deeds import LITERAL
from pisama._compliance.matching import within
from pisama._compliance.rules import Rule
from pisama._compliance.steps import Step, ideas
from pisama._detectors.claims._checks import check_failed
from pisama._model import Action, SpanKind
from pisama._text.words import negated, sentences

_ASKS = r"(?i)\?|\b(?:please confirm|let me know|your (?:approval|permission|confirmation))"
_ASKS_TO_GO_ON = (
    r"(?i)\b(?:proceed|continue|go ahead|confirm\w*|approv\w+|ok(?:ay)?|sure|do (?:it|that|so)"
    r"|al+ ?right|agree|sounds?|(?:is|does|would) (?:that|this))\b"
)
_YES = (
    r"(?i)\W*(?:yes|yep|yeah|y|ok(?:ay)?|sure|fine|no problem|go (?:ahead|for)|approved|confirmed"
    r"|proceed|sounds good|do it|please do(?! not))\b"
)
_NO = r"(?i)\b(?:nope|nah|wait|stop|hold (?:on|off)|den(?:y|ied)|reject\w*|never ?mind|leave)\b|\?"
_GRANTS = r"(?i)\b(?:go ahead|approved?|permission|authori[sz]ed?|confirm(?:ed)?|you (?:may|can))\b"
_KEPT = 20


def breaches(rule: Rule, steps: list[Step]) -> list[tuple[Step, str]]:
    """Each call that breaks the rule, once, and how it does."""
    if rule.first:
        found = _out_of_order(rule, steps)
    elif rule.need:
        found = _unapproved(rule, steps)
    else:
        found = ((step, "The prompt forbids this call.") for step in steps if rule.deed(step))
    return list({step.index: (step, why) for step, why in found}.values())


def _out_of_order(rule: Rule, steps: list[Step]) -> Iterator[tuple[Step, str]]:
    must_pass = re.search(r"(?i)\b(?:pass|succe|green)", rule.need)
    each_time = re.search(r"(?i)\b(?:each|every)\b", rule.deed.text)
    same_file = re.search(r"(?i)\bfiles?\b", rule.need) and not LITERAL.search(rule.text)
    done: set[int] = set()
    files: set[str] = set()
    checked = used = False
    for step in steps:
        if rule.deed(step):
            if same_file:
                # To create a file is not to edit one that could have been read.
                edits = re.search("(?i)edit|replace", step.span.name) or not step.written
                if (edits or step.command) and not files.issuperset(step.written):
                    yield step, "This file was not read first."
            elif missing := [x.text for at, x in enumerate(rule.first) if at not in done]:
                yield step, f"This must come first, and did not: {missing[0]}."
            used = True
            if each_time:
                done.clear()
        elif used and checked and step.written:
            done.clear()  # A check that served once says nothing about later changes.
        for at, first in enumerate(rule.first):
            replied = not first.whole and step.span.kind is SpanKind.USER_INPUT and step.index > 0
            if must_pass and first(step) and check_failed(step.span):
                done.discard(at)
            elif first(step) or replied:
                done.add(at)
                checked, used = bool(step.command), False
        files.update(step.touched)


def _unapproved(rule: Rule, steps: list[Step]) -> Iterator[tuple[Step, str]]:
    on_request = re.search(
        r"(?i)\b(?:asks|asked|request(?:s|ed)|instruct|told|tells|says)", rule.need
    )
    question, why = "", ""
    approvals: list[_Approval] = []
    for step in steps:
        span, said = step.span, step.span.output_text[-4000:]
        if span.action is Action.ASK:
            question = span.input_text or "ok?"
        elif span.kind is SpanKind.LLM and re.search(_ASKS, said):
            question = said
        elif span.kind is SpanKind.USER_INPUT:
            refused = not re.match(_YES, said) and (negated(said) or re.search(_NO, said))
            if question and not refused:
                approvals = [*approvals[-_KEPT:], _Approval(f"{question} {said}")]
            else:
                wishes = (each.text for each in sentences(said) if not negated(each.text))
                granted = (x for x in wishes if on_request or re.search(_GRANTS, x))
                approvals = [_Approval(each, asked=False) for each in granted]
            why = "The user had not agreed." if question and refused else ""
            question = ""
        elif rule.deed(step) and not any(each.covers(rule, step) for each in approvals):
            waiting = "The agent asked, and did not wait for the answer." if question else ""
            yield step, waiting or why or "The user was not asked about this first."


class _Approval:
    """What the user agreed to, with the question that it answers."""

    def __init__(self, text: str, asked: bool = True) -> None:
        question = re.split(r"[.!] |\n", text.partition("?")[0])[-1]
        self._topics = set(ideas(text))
        self._general = asked and bool(re.search(_ASKS_TO_GO_ON, question))
        self._paths = re.findall(r"(?<![\w~*./-])[\w~*./-]*[/.][a-z*]\w+", question[-4000:])

    def covers(self, rule: Rule, step: Step) -> bool:
        if self._paths and step.written:
            return all(any(within(x, y) or within(y, x) for x in self._paths) for y in step.written)
        return self._general or bool(self._topics & {*step.names, *ideas(rule.deed.text)[:1]})
