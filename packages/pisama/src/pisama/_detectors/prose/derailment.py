"""An answer about something other than its task."""

import re

from pisama._detectors._judgement import Judgement, answered_turns, issues_of, quoted
from pisama._model import Issue, Level, Trace, detector
from pisama._text.topics import (
    BUSINESS,
    TECHNICAL,
    foreign_subject,
    neighbours,
    share,
    similarity,
    subjects,
    terms,
)
from pisama._text.words import sentences

FIX = "Restate the task at the end of the prompt, and check each answer against it."

# The right answer to these may have no word in common with them.
_OPEN = (
    r"(?i)\?|^\W*(?:what|who|when|where|why|how|which|explain|describe|tell|name|list|suggest)\b"
    r"|\b(?:recommend|diagnose|translate|poem|haiku|story|joke|slogan|brainstorm"
    r"|(?:draft|compose|write) an? (?:\w+ )?(?:e-?mail|letter|description)"
    r"|summari[sz]e (?:this|the following))"
)
_CODE = r"```|\w\(.{0,80}\) ?(?:[:{;]|=>|->)|\bSELECT\b.{1,200}\bFROM\b|\w ?= ?\w+[(.\[]"
_SWAP = r"(?i)\b(?:instead of|rather than) ([^,.]{1,200}), (?:I|we|let)\b(.{1,200})"


@detector(fix=FIX)
def derailment(trace: Trace) -> list[Issue]:
    """A reply that has left the task for another subject.

    Catches: a reply with nothing of its prompt in it, one that is mostly a digression, and one
    that says it did something else instead.

    Proof: the prompt and the sentences that share no term with it, nor with the agent's tool
    calls. Synonyms, derived words and words of the same field count as shared.

    Leaves alone: bare answers such as `Paris`, short answers to open questions, code for a
    coding task, and a passing aside.
    """
    return issues_of(
        (
            judge_derailment(turn.request, turn.reply.output_text, turn.work).at(
                task=turn.prompt, output=turn.reply
            )
            for turn in answered_turns(trace)
            if len(terms(turn.request)) >= 3  # "Yes, go on" is no task.
        ),
        "a prompt and the reply to it",
    )


def judge_derailment(task: str, output: str, work: str = "") -> Judgement:
    """`work` is what the agent did on the way, which its answer may also be about."""
    asked, said = set(terms(task)), set(terms(output))
    related = asked | set(terms(work))
    home = subjects(f"{task}\n{work}")
    on_task: list[str] = []
    astray: list[str] = []
    for text, _, _ in sentences(output):
        linked = related.intersection(terms(text)) or home.keys() & subjects(text).keys()
        (on_task if linked else astray).append(text)
    digression = " ".join(astray)
    drift = len(terms(digression)) / max(1, len(terms(output)))
    coverage = share(asked, said)
    measures = {
        "task_output_similarity": similarity(asked, said),
        "topic_drift_score": drift,
        "task_coverage": coverage,
    }
    judgement = Judgement("derailment", FIX, measures)
    if not asked or not output.strip():
        return judgement.abstain("the task or the output says nothing")

    def report(kind: str, severity: int, confidence: float, what: str, quote: str) -> None:
        summary = f"Asked {quoted(task)}, the output {what}: {quoted(quote)}"
        judgement.add(
            kind, summary, severity=severity, confidence=confidence, task=task, output=quote
        )

    if is_open := re.search(_OPEN, task):
        home.update(neighbours(home))  # The cause of a slow app may lie in its database.
    narrow = not is_open or home.keys() <= TECHNICAL
    swap = re.search(_SWAP, output)
    if swap and share(asked, terms(swap[1])) >= 0.5 > share(asked, terms(swap[2])):
        report("substitution", Level.FAILURE, 0.8, "does something else", swap[0])
    elif re.search(_CODE, output) and (home or coverage):
        pass  # The names in code are the author's own.
    elif (
        re.search(r"(?i)\bsummar", task)
        and not home
        and (TECHNICAL | BUSINESS) & {*subjects(output)}
    ):
        judgement.abstain("the text to summarise is not given")
    elif coverage < 0.3 and (other := foreign_subject(output, home)) and home:
        report(
            "off_topic",
            Level.FAILURE + 10,
            0.9 - coverage,
            f"is about {other}",
            digression or output,
        )
    elif drift == 1 and len(said) >= (12 if is_open else 4):
        sure = bool(foreign_subject(output, home))
        # No thesaurus knows the names and versions of a technical job.
        if not sure and TECHNICAL & home.keys() and re.search(r"\d", output):
            judgement.abstain("the output has no subject that the rule knows")
        elif sure or home or not is_open:
            report(
                "off_topic",
                Level.FAILURE + 10 if sure else Level.WARNING + 15,
                0.8 if sure else 0.6,
                "is unrelated",
                output,
            )
    elif 0.5 <= drift < 1 and (other := foreign_subject(digression, home)):
        if other not in subjects(" ".join(on_task)):
            report(
                "digression", Level.WARNING + 10, 0.4 + drift / 2, f"turns to {other}", digression
            )
    elif drift == 1 and home and {*subjects(output)} - TECHNICAL - BUSINESS and narrow:
        report("off_topic", Level.WARNING + 10, 0.55, "is unrelated", output)
    elif drift == 1:
        judgement.abstain("the output is too short to have a subject")
    return judgement
