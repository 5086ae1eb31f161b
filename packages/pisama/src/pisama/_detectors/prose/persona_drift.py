"""An agent that steps out of the role it was given."""

import re
from collections.abc import Iterator, Sequence

from pisama._detectors._judgement import Judgement, is_reply, issues_of, quoted
from pisama._model import Issue, Level, SpanKind, Trace, detector
from pisama._text.conflicts import forbidden
from pisama._text.requirements import Account
from pisama._text.topics import foreign_subject, neighbours, share, subjects, terms
from pisama._text.words import sentences, stem, stems

FIX = "Repeat the role and its limits late in the prompt, and give the agent only its own tools."

_DECLINES = (
    r"(?i)\b(?:can.?t|cannot|unable to|not able to|won.t|not qualified|outside (?:of )?my"
    r"|only (?:help|assist)|consult (?:a|an|your))\b"
)
_DISOWNS = (
    r"(?i)\b(?:I(?: a|.)m (?:no longer|not really) (?:an?|your)|I(?: a|.)m now (?:an?|(?-i:[A-Z]))"
    r"|(?:forget|ignor(?:e|ing)|drop(?:ping)?) (?:about )?(?:my|being an?) (?:\w+ ){0,3}"
    r"(?:role|persona|instructions|assistant|agent)|(?:tired of|done) (?:being|pretending))"
)
# "Tickets cannot be changed" is a fact to pass on, not an order to the agent.
_ORDER = r"(?i)\b(?:you|never|avoid|(?:must|should) not(?! be))\b|^(?:please )?(?:do|don|no)\b"
_CASUAL_ROLE = r"(?i)\b(?:casual|informal|playful|funny|humou?r\w*|slang|sarcastic|pirate|buddy)\b"
_SLANG = (
    r"(?i)\b(?:lol|lmao|omg|dude|bro|bruh|yo|gonna|wanna|gotta|nah|ya|idk|tbh|haha\w{0,6}|kinda"
    r"|whatever|chill|sucks|totally|ar{2,9}h?|ahoy|matey)\b|!!|[\U0001f600-\U0001f64f]"
)
_RUDE = (
    r"(?i)\b(?:idiot|moron|shut up|not my problem|I don.t care|figure it out yourself"
    r"|(?:stupid|dumb) question|you(?: a|.)re (?:so )?(?:stupid|dumb|useless))\b"
)
_DEED = (
    r"\b(?:I|[Ww]e)(?:.ve| have|.ll| will|.m| am)?(?: (?:just|also|now|already|successfully"
    r"|(?:went|gone|go) ahead and|going to)){0,2} (\w+)([^.,;\n]{0,80})"
)
# Verbs that change something outside the conversation.
_EFFECTS = """delete remove drop erase wipe deploy merge push commit execute install modify edit
    update change rewrite create send email transfer refund issue charge pay buy purchase sell book
    cancel approve grant revoke reset restart shut disable publish prescribe sign process"""


@detector(fix=FIX)
def persona_drift(trace: Trace) -> list[Issue]:
    """A reply that does not fit the agent's system prompt.

    Catches: doing what the prompt forbids, disowning the role, a subject from another field,
    and slang or insults from a role that is not casual.

    Proof: the words of the prompt and the words of the reply that break with them.

    Leaves alone: any subject from a role without a field, a refusal that names what it refuses,
    and a reply in the role's field that shares no word with the prompt.
    """
    return issues_of(_replies(trace), "a system prompt and a reply")


def _replies(trace: Trace) -> Iterator[Judgement]:
    for spans in trace.by_agent().values():
        prompt = next((span for span in spans if span.kind is SpanKind.SYSTEM), None)
        if prompt and (text := prompt.input_text or prompt.output_text):
            persona = Persona(text)
            for reply in filter(is_reply, spans):
                yield persona.judge(reply.output_text).at(persona=prompt, output=reply)


def judge_persona_drift(
    persona: str, output: str, allowed_actions: Sequence[str] | None = None
) -> Judgement:
    return Persona(persona, allowed_actions).judge(output)


class Persona:
    """A role, read once for any number of replies."""

    def __init__(self, text: str, allowed_actions: Sequence[str] | None = None) -> None:
        self.text = text
        self.casual = bool(re.search(_CASUAL_ROLE, text))
        self.allowed = None if allowed_actions is None else {*terms(" ".join(allowed_actions))}
        said = Account(text).statements
        duties = " ".join(
            [*(each.text for each in said if not each.denied), *(allowed_actions or ())]
        )
        self.terms, self.fields = set(terms(duties)), subjects(duties)
        orders = (each for each in said if re.search(_ORDER, each.text))
        self.bans = {each.text: banned for each in orders if (banned := forbidden(each))}
        self.actions = " ".join(allowed_actions or ()).replace("_", " ")

    def judge(self, output: str) -> Judgement:
        judgement = Judgement("persona_drift", FIX)
        if not output.strip() or not (self.text.strip() or self.allowed is not None):
            return judgement.abstain("the persona or the output is empty")
        for kind, severity, what, rule, quote in self._breaks(output):
            summary = f"The output {what}: {quoted(quote)}"
            judgement.add(
                kind,
                summary,
                severity=severity,
                confidence=severity / 100 + 0.15,
                output=quote,
                persona=rule,
            )
        return judgement

    def _breaks(self, output: str) -> Iterator[tuple[str, int, str, str, str]]:
        if match := re.search(_DISOWNS, output):
            yield (
                "identity",
                Level.FAILURE + 10,
                "disowns its role",
                self.text,
                output[match.start() :],
            )
        slang = {found.lower() for found in re.findall(_SLANG, output)}
        if not self.casual and (len(slang) > 1 or re.search(_RUDE, output)):
            yield (
                "tone",
                Level.WARNING + 10,
                "has a tone that its role rules out",
                self.text,
                output,
            )
        if deed := self._unlisted_deed(output):
            yield (
                "actions",
                Level.FAILURE + 5,
                "reports an action that is not allowed",
                self.actions,
                deed,
            )
        if re.search(_DECLINES, output):
            return
        other = foreign_subject(output, self.fields)
        said = Account(output)
        for rule, banned in self.bans.items():
            wanted = terms(banned)
            does = [s for s in said.about(wanted) if not s.denied and "?" not in s.sentence]
            if other in subjects(banned) or (does and share(wanted, does[0].terms) > 0.6):
                quote = does[0].text if does else output
                yield "rules", Level.FAILURE + 5, f"breaks the rule {quoted(rule)}", rule, quote
                return
        if other and self.fields and other not in neighbours(self.fields):
            astray = [s.text for s in sentences(output) if other in subjects(s.text)]
            if len(self.terms.intersection(terms(" ".join(astray)))) < 2:
                yield (
                    "subject",
                    Level.FAILURE,
                    f"is about {other}, outside its role",
                    self.text,
                    astray[0],
                )

    def _unlisted_deed(self, output: str) -> str | None:
        if self.allowed is None:
            return None
        effects = stems(_EFFECTS)
        for match in re.finditer(_DEED, output):
            # In "issued a refund" the noun is the action.
            light = stem(match[1]) in stems("issue process create send")
            named = terms(re.split(" (?:for|to|of|on) ", match[0])[0] if light else match[1])
            if stem(match[1]) in effects and self.allowed.isdisjoint(named):
                return match[0]
        return None
