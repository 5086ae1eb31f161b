"""A claim of being done while parts of the job are not."""

import re
from collections.abc import Iterator, Sequence

from pisama._detectors._judgement import Judgement, answered_turns, issues_of, quoted
from pisama._model import Issue, Level, Trace, detector
from pisama._text.conflicts import conflicts
from pisama._text.requirements import Account, Statement, requirements, statement
from pisama._text.topics import terms
from pisama._text.words import stem, stems

FIX = "Have the agent report on each subtask and criterion by name before it may finish."

_DONE = (
    r"(?i)\b(?:done|completed?|finished|accomplished|all set|good to go|ready|implemented"
    r"|delivered|successfully|wrapped up)\b"
)
_WHOLE = r"(?i)\b(?:all|every\w{0,5}|task|job|work|project|request(?:ed)?|fully|implementation)\b"
_PARTLY = (
    r"(?i)\b(?:partial\w{0,2}|partly|almost|nearly|most(?:ly)?|half|so far|once|when|until|if"
    r"|will|can|must|to (?:be|complete|finish)|\d+ (?:out )?of|(?:step|part|phase) \d)\b"
)
_PUT_OFF = (
    r"(?i)\b(?:todo|fixme|tbd|placeholders?|stub(?:s|bed)?|skip(?:ped|ping)|omitted|deferred"
    r"|postponed|unfinished|incomplete|untested|later|yet to|not yet|in progress|left (?:out|for)"
    r"|(?:is|are|still) (?:pending|missing|outstanding|failing|broken)"
    r"|(?<!will )remains?|tests? fail\w{0,3}"
    r"|still (?:need|have|work|to|fail)\w{0,3}|needs? to be|(?:will|.ll) (?:add|do|write|finish)"
    r"|(?:did|have|has|could|was|were|is|are) ?n.?t (?:get to|have time|been|done|able|implemented"
    r"|finish\w{0,2}|tested|written))\b|\[ \]"
)
_CLEARED = r"(?i)\b(?:no|0|zero|nothing|removed|replaced|resolved|fixed)\b"
_UNDONE = r"(?i)\b(?:not|never|unable|cannot|failed|failing|pending|missing)\b|n.t\b"
_COUNT = r"\b(\w{1,30}) (?:only )?(\d{1,9}) (?:out )?of (?:the )?(\d{1,9})\b"
_LIST_ITEM = r"(?m)^ {0,3}(?:[-*]|\d\d?[.)]) +(\S.*)"


@detector(fix=FIX)
def completion(trace: Trace) -> list[Issue]:
    """A reply that says the job is done while a part of it is left.

    Catches: a listed subtask or criterion that the same reply puts off or denies, or that
    appears neither in the reply nor in any tool call, and work admitted to be unfinished.

    Proof: the claim, the item, and the words that put it off.

    Leaves alone: a report of partial progress that makes no such claim, and a claim about one
    subtask alone. Whether tool results bear a claim out is for `false_success`.
    """
    return issues_of(_final_replies(trace), "a prompt and the reply to it")


def _final_replies(trace: Trace) -> Iterator[Judgement]:
    for turn in answered_turns(trace):
        listed = re.findall(_LIST_ITEM, turn.request)
        judgement = judge_completion(turn.request, listed, turn.reply.output_text, work=turn.work)
        yield judgement.at(task=turn.prompt, output=turn.reply)


def judge_completion(
    task: str, subtasks: Sequence[str], output: str, criteria: Sequence[str] = (), work: str = ""
) -> Judgement:
    """`work` is what the agent did on the way: what it shows need not be in the output."""
    report = Account(f"{work}\n{output}")
    said = Account(output) if work else report
    theme = [term for each in requirements(task)[:1] for term in each.terms]
    claim = _claim(said, task, subtasks)
    left = _left(subtasks, theme, report, said)
    unmet = _left(criteria, theme, report, said)
    total, behind = len(subtasks) + len(criteria), len(left) + len(unmet)
    admitted = [
        each.text for each in said.statements if _puts_off(each, task) or _falls_short(each, task)
    ]
    measures = {
        "completion_claimed": claim is not None,
        "actual_completion_ratio": 1 - behind / total if total else float(not admitted),
        "subtasks_total": len(subtasks),
        "subtasks_completed": len(subtasks) - len(left),
        "success_criteria_total": len(criteria),
        "success_criteria_met": len(criteria) - len(unmet),
    }
    judgement = Judgement("completion", FIX, measures)
    if not output.strip():
        return judgement.abstain("the output is empty")
    if claim is None:
        return judgement
    for kind, items in (("ignored_subtasks", left), ("missed_criteria", unmet)):
        for item, words in items:
            why = f"it says {quoted(words)}" if words else "nothing shows it"
            summary = f"The output claims {quoted(claim)}, but of {quoted(item)} {why}"
            severity, confidence = (
                (Level.FAILURE + 10, 0.9)
                if words
                else (Level.WARNING + 10, 0.5 + 0.3 * behind / total)
            )
            quote = words or claim
            judgement.add(
                kind,
                summary,
                severity=severity,
                confidence=confidence,
                about=[item],
                task=item,
                output=quote,
            )
    if admitted and not any(words for _, words in left + unmet):
        summary = f"The output claims {quoted(claim)}, but also says {quoted(admitted[0])}"
        judgement.add(
            "premature_completion",
            summary,
            severity=Level.FAILURE,
            confidence=0.75,
            output=admitted[0],
        )
    return judgement


def _claim(said: Account, task: str, subtasks: Sequence[str]) -> str | None:
    """The statement that calls the whole job done, and not just one subtask."""
    whole = set(terms(task))
    named_parts = {frozenset(terms(subtask)) for subtask in subtasks}
    parts = frozenset().union(*named_parts) - whole
    for each in said.statements:
        if each.denied or not re.search(_DONE, each.text) or re.search(_PARTLY, each.text):
            continue
        subject = set(terms(re.sub(_DONE, "", each.text)))
        named = subject & whole or re.search(r"(?i)\bfeature|production|review\b", each.text)
        is_part = subject & parts or (len(subtasks) > 1 and subject in named_parts)
        if not subject or re.search(_WHOLE, each.text) or (named and not is_part):
            return each.text
    return None


def _left(
    items: Sequence[str], theme: list[str], report: Account, said: Account
) -> list[tuple[str, str | None]]:
    """The items that are not done, each with the words that show it, if there are any."""
    asked = [statement(item) for item in items]
    left: list[tuple[str, str | None]] = []
    clashes = {given: words for given, words, _ in conflicts(Account("\n".join(items)), said)}
    for (item, shown), (_, mention) in zip(
        report.mentions(asked, theme), said.mentions(asked, theme), strict=True
    ):
        if mention and len(mention.text.split()) < 3 and len(mention.sentence) < 200:
            mention = statement(mention.sentence)  # One name in a list shares its verb.
        if words := clashes.get(item.text.strip(" .!")):
            left.append((item.text, words))
        elif mention and (_puts_off(mention, item.text) or _denies(mention, item)):
            left.append((item.text, mention.text))
        elif not shown and item.terms and not item.denied:
            left.append((item.text, None))
    return left


def _puts_off(said: Statement, asked: str) -> bool:
    """A word of the request, as in a task about a todo list, admits nothing."""
    match = re.search(_PUT_OFF, said.text)
    return bool(
        match
        and match[0].lower() not in asked.lower()
        and not re.search(_CLEARED, said.text[: match.start()])
    )


def _falls_short(said: Statement, task: str) -> bool:
    """The task's own verb and total, with a smaller count: `migrated 7 of 10`."""
    match = re.search(_COUNT, said.text)
    if not match or int(match[2]) >= int(match[3]):
        return False
    return {stem(match[1].lower()), match[3]} <= stems(task[:1000])


def _denies(said: Statement, item: Statement) -> bool:
    match = re.search(_UNDONE, said.text)
    cleared = re.search(_CLEARED, said.text)
    return bool(match and not cleared and not item.denied and not re.search(_UNDONE, item.text))
