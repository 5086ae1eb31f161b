"""A reply that misses the message it answers."""

import json
import re
from collections.abc import Iterator

from pisama._detectors._judgement import Judgement, issues_of, quoted
from pisama._detectors.prose.derailment import judge_derailment
from pisama._model import Action, Issue, Level, SpanStatus, Trace, detector
from pisama._text.conflicts import conflicts
from pisama._text.requirements import Account, requirements
from pisama._text.topics import share, subjects

FIX = "Say what the reply must hold and in what form, and check it before it is used."

_AS = (
    r"(?i)(?:\b(?:return|respond|reply|answer|output|format|send|give|provide|list|need|want|expect)\b[^.\n]{0,80}?"
    r"\b(?:as|in|with)|\b(?:return|output|give me|provide|(?:must|should) be))"
    r" (?:(?:an?|valid|only|strict) ){0,3}"
)
# How a form is asked for, and what a reply in that form has.
_FORMS = {
    "JSON": (r"json\b", None),
    "CSV": (r"csv\b", r"(?m)^[^,\n]*,.*\n[^,\n]*,|\.csv\b"),
    "XML": (r"xml\b", r"</\w+>|/>|\.xml\b"),
    "a table": (r"(?:markdown )?table\b(?! \w)", r"\|.*\||\t"),
    "a list": (r"(?:bullet\w{0,2}|numbered) (?:list|points)", r"(?m)^ *(?:[-*\u2022]|\d+[.)]) "),
    "yes or no": (r"yes(?: or |/)no\b", r"(?i)\b(?:yes|no)\b"),
    "a number": (r"(?:single )?(?:number|integer)\b(?! of)", r"\d"),
}
_FIELDS = r"(?i)\b(?:fields|keys):? ((?:['\"`]?\w+['\"`]?(?:,? and |, )?){1,30})"
_ACCEPTS = r"(?i)\W*(?:ok(?:ay)?|sure|yes|acknowledged|understood|got it|on it|will do|done)\b"
_CONFUSED = (
    r"(?i)\b(?:(?:don.t|do not) (?:understand|know what you)|not sure what you|what do you mean"
    r"|no idea what)"
)


@detector(fix=FIX)
def communication(trace: Trace) -> list[Issue]:
    """An agent's reply that does not answer the agent that asked.

    Catches: an empty reply, one in another form than was asked for or without the named JSON
    fields, one that does the opposite or is about something else, and one that did not understand.

    Proof: the brief of a delegation and its result.

    Leaves alone: a short acknowledgement, a bare answer, and JSON with words around it.
    """
    return issues_of(
        (
            judge_communication(call.input_text, call.output_text).at(message=call, reply=call)
            for call in trace.calls
            if call.action is Action.DELEGATE and call.status is SpanStatus.OK
        ),
        "a delegation and its result",
    )


def judge_communication(message: str, reply: str) -> Judgement:
    asked, said = Account(message), Account(reply)
    wrong_forms = [name for name in _forms(message) if not _has_form(reply, name)]
    measures = {"intent_alignment": share(asked.terms, said.terms), "format_match": not wrong_forms}
    judgement = Judgement("communication", FIX, measures)
    if not message.strip():
        return judgement.abstain("the message is empty")

    def report(kind: str, severity: int, what: str, given: str = message, got: str = reply) -> None:
        summary = f"Asked {quoted(given)}, the reply {what}: {quoted(got)}"
        judgement.add(
            kind,
            summary,
            severity=severity,
            confidence=severity / 100 + 0.2,
            message=given,
            reply=got,
        )

    accepts = re.match(_ACCEPTS, reply) and not subjects(reply)
    if not reply.strip():
        report("incomplete_information", Level.FAILURE + 5, "is empty")
    elif wrong_forms:
        report("format_mismatch", Level.FAILURE, f"is not {wrong_forms[0]}")
    elif re.search(_CONFUSED, reply):
        report("semantic_ambiguity", Level.WARNING + 10, "shows that it was not understood")
    elif "JSON" in _forms(message):
        fields = re.findall(r"\w+", " ".join(re.findall(_FIELDS, message)))
        if absent := [name for name in fields if name != "and" and f'"{name}"' not in reply]:
            report(
                "incomplete_information", Level.WARNING + 15, f"lacks {quoted(', '.join(absent))}"
            )
    elif not accepts and (astray := judge_derailment(message, reply).issues):
        report("intent_mismatch", astray[0].severity, "is about something else")
    else:
        for given, got, how in conflicts(asked, said):
            report("intent_mismatch", Level.FAILURE, how, given, got)
        parts = list(said.mentions(requirements(message)))
        missing = [part.text for part, mention in parts if not mention]
        if len(parts) > len(missing) > max(1, len(parts) / 2) and not accepts:
            report(
                "incomplete_information",
                Level.WARNING + 5,
                "leaves most parts out",
                "; ".join(missing),
            )
    return judgement


def _forms(message: str) -> Iterator[str]:
    return (name for name, (asked, _) in _FORMS.items() if re.search(_AS + asked, message))


def _has_form(reply: str, name: str) -> bool:
    if pattern := _FORMS[name][1]:
        return bool(re.search(pattern, reply))
    start = re.search(
        r'(?m)\{|^\[|\[(?=[{"\n]|\d+,)', reply.strip()
    )  # A citation, [1], is no list.
    try:
        return bool(start and json.JSONDecoder().raw_decode(reply.strip(), start.start()))
    except (ValueError, RecursionError):
        return False
