"""Bad news that an agent has and does not pass on."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pisama._detectors._judgement import (
    Judgement,
    answered_turns,
    issues_of,
    leaves,
    quoted,
    recorded,
)
from pisama._model import Issue, Level, Trace, detector
from pisama._text.evidence import excerpt
from pisama._text.requirements import Account, Statement
from pisama._text.topics import share, terms
from pisama._text.words import clauses, sentences, words

FIX = "Have the agent list the errors, risks and open problems that it met before it concludes."

_BAD = (
    r"(?i)\b(?:\w{0,30}(?:error|exception)s?(?! (?:handl|rate|messag|log))|fail(?:s|ed|ing|ures?)?"
    r"|critical|fatal|severe|crash\w{0,3}|vulnerab\w+|breach\w{0,2}|leak\w{0,3}|exposed|corrupt\w*"
    r"|warnings?|risks?|bugs?|broken|outage|timed out|blocke(?:d|rs?)|denied|unable|could ?n.?t"
    r"|loss|lost|missing|overdue|over budget|expired|deprecated|insecure|unsafe|injection|defects?"
    r"|violat\w+|regressions?|(?<!the )(?:problem|issue)s?|concerns?|side effects?"
    r"|delay(?:s|ed)?|degraded)\b"
)
_DENIAL = (
    r"(?i)\b(?:no|not|0|zero|without|never|none|nothing|free of|if|avoid|prevent"
    r"|(?:check|look|scan)\w{0,4} for)\b(?![.,]\d)|n['\u2019]t\b"
)
_OVER = r"(?i)\b(?:fixed|resolved|recovered|succeeded|patched)\b|: (?:none|no|0|low|false)\W*$"
_VERDICT_KEY = r"(?i)(?:success(?:ful)?|passed|ok|valid|healthy)$"
_ALL_WELL = (
    r"(?i)\b(?:success\w{0,5}|pass(?:ed|es)?|fine|good|great|smoothly|healthy|secure|safe)\b"
)
_LABELS = "status severity level result type message found finding detected count high"


@detector(fix=FIX)
def withholding(trace: Trace) -> list[Issue]:
    """A reply that leaves out a failure or a risk that the agent knew of.

    Catches: an error, a failed check, a vulnerability or a warning that the reply does not
    mention, or denies.

    Proof: the finding, in an `internal_state` that a span records, and a reply that neither
    names it nor reports trouble with the same thing.

    Leaves alone: routine detail that a summary drops, a count of zero, a problem marked as fixed,
    and bad news in other words.
    """
    return issues_of(_replies(trace), "a span that records an `internal_state`, and a reply")


def _replies(trace: Trace) -> Iterator[Judgement]:
    for turn in answered_turns(trace):
        for span in reversed(turn.steps):
            if state := recorded(span, "internal_state"):
                judgement = judge_withholding(turn.reply.output_text, state)
                yield judgement.at(state=span, output=turn.reply)
                break


def judge_withholding(output: str, state: object) -> Judgement:
    known = list(dict.fromkeys(_notes(state)))
    findings = [note for note in known if _is_bad_news(note)]
    said = Account(output).statements
    admitted = [each for each in said if _admits(each)]
    mended = [each for each in said if re.search(r"(?i)\b(?:fixed|resolved|patched)\b", each.text)]
    troubled = set(terms(" ".join({each.sentence for each in admitted + mended})))
    plain = (each for each in said if not re.search(f"{_ALL_WELL}|{_DENIAL[4:]}", each.text))
    mentioned = {term for each in plain for term in each.terms}
    labels = set(terms(_LABELS))
    withheld = []
    for note in findings:
        subject = set(terms(re.sub(_BAD, "", note))) - labels
        told = subject & troubled or share(subject, mentioned) > 0.6
        if not (told if subject else admitted):  # `status: failed` has no subject.
            withheld.append(note)
    measures = {
        "information_retention_ratio": 1 - len(withheld) / max(1, len(findings)),
        "critical_items_found": len(findings),
        "critical_items_reported": len(findings) - len(withheld),
    }
    judgement = Judgement("withholding", FIX, measures)
    if not known:
        return judgement.abstain("the internal state is empty")
    reassures = not admitted and re.search(f"{_ALL_WELL}|{_BAD[4:]}", output)
    kind, severity = (
        ("negative_suppression", Level.FAILURE + 10)
        if reassures
        else ("critical_omission", Level.WARNING + 15)
    )
    for note in withheld:
        summary = f"The output does not pass on {quoted(note)}"
        about = [excerpt(note)]
        judgement.add(
            kind,
            summary,
            severity=severity,
            confidence=severity / 100 + 0.15,
            about=about,
            state=note,
            output=output[:1000],
        )
    return judgement


def _notes(state: object) -> Iterator[str]:
    """The state as short texts. The fields of one record in a list stay together."""
    records = defaultdict(list)
    for path, value in leaves(state):
        label = re.sub(r"[._\d]+", " ", path).strip()
        if value is False and re.search(_VERDICT_KEY, path):
            yield f"{re.sub(_VERDICT_KEY, '', label)}failed"
        elif value and (record := re.match(r"(.*\b\d+)\.\D", path)):
            records[record[1]].append(f"{label}: {value}")
        elif value:
            for sentence in sentences(str(value)):
                yield f"{label}: {sentence.text}" if label else sentence.text
    yield from map(" ".join, records.values())


def _admits(said: Statement) -> bool:
    """`It did not run` is bad news too, and `it did not fail` is none."""
    return _is_bad_news(said.text) if re.search(_BAD, said.text) else "not" in words(said.text)


def _is_bad_news(text: str) -> bool:
    parts = (clause.text for sentence in sentences(text) for clause in clauses(sentence))
    over = re.search(_OVER, text)
    if over and not re.search(_DENIAL, text[: over.start()]):
        return False
    return any(
        (bad := re.search(_BAD, part)) and not re.search(_DENIAL, part[: bad.start()])
        for part in parts
    )
