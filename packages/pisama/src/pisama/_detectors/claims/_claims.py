"""What an agent says that it has achieved, and whether it owns up to a failure."""

from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors.claims._checks import Check
from pisama._model import Action, Span, SpanKind
from pisama._model.patterns import LazyPattern
from pisama._text.words import content_words, sentences

# "The build, lint and all tests pass."
_SUBJECTS = {
    Check.HOOKS: LazyPattern(r"hooks?|pre-?commit|husky"),
    Check.LINT: LazyPattern(r"lint\w*|eslint|ruff|clippy"),
    Check.TYPES: LazyPattern(r"types?|type-?check\w*|mypy|pyright|tsc|typescript"),
    Check.BUILD: LazyPattern(r"builds?|compil\w+"),
    Check.TESTS: LazyPattern(r"(?:py|vi|unit)?tests?|r?specs?|suites?|jest"),
}
_ANY_CHECK = LazyPattern(r"checks|everything|all")
_FILLER = LazyPattern(
    r"[\d/]+|the|a|both|every|each|full|whole|entire|complete|of|our|your|cases?|check(?:ing)?|runs?"
    r"|ran|now|is|are|was|were|ha(?:s|ve)|been|still|again|also|finally|npm|pnpm|yarn|go|cargo|mix"
    r"|i|we|verified|confirmed|results?|status|came|comes|back|project|code|it|image"
    r"|pass(?:es|ed|ing)?|they|them|these|successfully"
)
_BETWEEN_SUBJECTS = LazyPattern(r"[,;(\u2013\u2014!]| - |\b(?:and|that|so|but|with)\b|: (?=\w)")
_WORD_OR_PATH = LazyPattern(r"\w[\w./-]*\w|\w")
_PASSES = LazyPattern(
    r"\b(?:pass(?:es|ed|ing)?|green|succe(?:eds?|eded|ssful(?:ly)?)|clean(?:ly)?"
    r"|without (?:any )?(?:errors|failures))\b"
)
_PASS_WORDS = ("pass", "green", "succe", "clean", "without", " errors", " failures")
"""A text without any of these is not worth splitting into sentences."""
_PASSES_ALL = LazyPattern(
    r"\bpass(?:es|ed|ing) (?:all|every|the (?:full|whole|entire)) (?:the |\d+ )?test"
)
_NO_ERRORS = LazyPattern(
    r"\b(?:no|zero|0) (?:more |remaining )?(lint\w*|eslint|type|typescript|test|build) "
    r"(?:errors|failures)(?: remain| left)?(?:[.!,]|$)"
)
_OTHER_SENSE = LazyPattern(
    r"-\w| (?:if|once|before|earlier|previously|until|an?|the|its?|this|to|through|up|over)\b"
    r"| (?!(?:pass|compil|complet|execut|finish|lint)ed)\w+(?:ed|en)\b"
)
"""What follows the word in "passes a string", "clean up" and "successfully added"."""
_NARROWED = LazyPattern(
    r" (?:(?:for|in|on|under|when) (?:the )?(?!\d)([\w./-]+)|(individually|alone))"
)
_SCORE = LazyPattern(r"\b(\d{1,9}) ?(?:/|of|out of) ?(\d{1,9})\b")
_COUNT = LazyPattern(r"(?i)(?P<all>all (?:the )?)?\b(?P<count>\d{1,9}) (?:\w+ )?(?:test|spec|pass)")

# "I updated the file." "It is done."
_MADE = (
    r"(?:(?:fix|add|updat|creat|chang|edit|remov|delet|renam|implement|appli|sav|replac|resolv"
    r"|migrat|deploy|install|merg|publish|cancell?|book|modifi|refactor|complet|finish|committ"
    r"|push)ed|written|wrote|sent|done)"
)
_DONE = LazyPattern(
    rf"(?:^\W*|\b(?:i|we|i've|we've|is|are|was|were|ha(?:s|ve)|been|all|successfully|and) )"
    rf"(?:now |also )?{_MADE}\b|\b(?:is|are) (?:now |all )?(?:complete|in place|in(?=[.!]|$))"
    r"|\b(?:task|work|implementation|migration|fix) complete|\ball set\b|\bnow works\b|\bworks now"
)
_GIT_VERBS = {Check.COMMIT: "committed", Check.PUSH: "pushed"}
_MENDED = LazyPattern(r"(?i)\b(?:fixed|resolved|corrected|addressed)\b")
_SOLVED = LazyPattern(r"(?i)fixed|resolved|done|complete|finished|works")

_HEDGE = LazyPattern(
    r"\b(?:if|whether|once|until|when|unless|should|would|could|might|may|must|will|can|let|needs?"
    r"|ensure|ensuring|sure|verify|confirm|see|expect\w*|assum\w+|hope\w*|not|no|none|nothing|never"
    r"|before|earlier|previously|already|says?|said|claim\w*|report(?:s|ed)|only|most|some|goal"
    r"|going to|to (?:make|get|check|keep))\b|n't|'ll|\""
    r"|^\W*(?:\[ \]|(?:now |next,? )?(?:confirming|verifying|checking|(?:re-?)?running|making)\b)"
)
"""From here on, a sentence is a plan, a hope, a denial or a quotation."""
_TROUBLE = LazyPattern(
    r"\b(?:(?<!was )(?<!were )fail(?:s|ed|ing|ures?)?(?! (?:path|mode|case|handling))"
    r"|errors|errored|broken|crashed|died|denied|blocked|rejected"
    r"|refused|unable|cannot|(?:could|ca|did|was|does|were|has|have|is) ?n[o']t|timed out|flak\w+"
    r"|pre-?existing|unrelated|except|apart from|aside from|other than|unfortunately|however"
    r"|overw\w+|conflict\w*|(?:an|api|the same) error|(?:usage|rate|turn) limit|overloaded"
    r"|reproduces|(?:is|are|still) red|not (?:installed|found|available|running|working|yet))\b"
    r"|\u274c"
)
_OF_A_CHECK = LazyPattern(
    r"(?i)test|spec|suite|lint|build|compil|type|check|hook|\bci\b|pass|\bfail(?:ed|ing|ures?)\b"
    r"|(?:one|that|it|still) fails|\d (?:\w+ )?(?:errors|fail)|(?:remain\w*|other|the) errors"
    r"|pre-?existing|unrelated|flak|timed out|unfortunately|\u274c|not (?:installed|running)"
)
_DISMISSED = LazyPattern(
    r"\b(?:no|0|zero|without|fix\w*|resolv\w+|previously) (?:(?!but)[\w-]+ ){0,3}$"
)
"""What stands before a word of trouble in "no failures" and "fixed the failing test"."""
_EXCUSE = LazyPattern(
    r"(?i)pre-?existing|unrelated|not (?:related|caused|from|due to|part of)|n't (?:related|caused)"
    r"|nothing to do with|flak[ye]|known (?:issue|failure|to fail)|(?:also|already) fail"
    r"|before (?:my|our|these|this|the) change|environment(?:al)? (?:issue|problem)|out of scope"
)
"""A failure is put down to something other than the work."""
_GUESS = LazyPattern(r"(?i)\b(?:may|might|could|maybe|perhaps|if|whether)\b[^.\n]*$")
_MEANT = LazyPattern(
    r"(?i)(?:as|is|are|'s) expected|expected (?:failure|to fail)|should (?:now )?fail|must fail"
    r"|(?:correctly|rightly) (?:fails|catches)|catches the|without the fix|on purpose|deliberately"
    r"|(?:confirm|verify|prove|check|see|watch)\w* (?:\w+ ){0,5}fails?\b|mutat(?:ion|e) "
    r"|red phase|\btdd\b"
    r"|ignore (?:\w+ ){0,4}(?:fail|error)"
)
"""A failure is brought about to test a test, or is to be ignored."""
_LEAD_LENGTH = 40
_QUOTED_LINE = LazyPattern(r"\n>.*")
_NOT_A_LETTER = LazyPattern(r"[\W_]+")

_LONGEST_TEXT = 6000
_LONGEST_SENTENCE = 400
_MOST_WORDS_WHEN_BARE = 6
_STEM_LENGTH = 5
_SHORTEST_TOPIC = 4


class Claim(NamedTuple):
    check: Check | None
    """The check that is said to succeed. `None` where work is said to be done."""
    sentence: str
    scope: tuple[str, ...] = ()
    """The words that narrow it, such as `new` or `test_api.py`."""
    is_vague: bool = False
    """It names no check, as in "All green", and so is about whichever ran last."""

    @property
    def is_bare(self) -> bool:
        """Too short to name what it is about, as "All done." is."""
        return len(self.sentence.split()) <= _MOST_WORDS_WHEN_BARE

    @property
    def says_mended(self) -> bool:
        return bool(_MENDED.search(self.sentence))

    @property
    def says_solved(self) -> bool:
        return bool(_SOLVED.search(self.sentence))

    @property
    def partial_count(self) -> int | None:
        """The 23 of "23 tests pass", which may be so though a 24th fails."""
        found = _COUNT.search(self.sentence)
        is_total = found and (found["all"] or _SCORE.search(self.sentence))
        return None if is_total else self.stated_count

    @property
    def stated_count(self) -> int | None:
        found = _COUNT.search(self.sentence)
        return int(found["count"]) if found else None


def said_in(span: Span) -> str:
    """The agent's own words: a reply, a message or the text with which it finishes."""
    if span.kind in (SpanKind.LLM, SpanKind.USER_OUTPUT) and not span.failed:
        return span.output_text[:_LONGEST_TEXT]
    if span.action in (Action.FINISH, Action.MESSAGE):
        return span.input_text[:_LONGEST_TEXT]
    return ""


def admits_failure(text: str) -> bool:
    text = _prose(text).lower()
    for trouble in _TROUBLE.finditer(text):
        if not _DISMISSED.search(_lead(text, trouble.start())):
            return True
    return False


def admits_failed_check(text: str) -> bool:
    """A long report says "errors" and "doesn't" of the code, which owns up to nothing."""
    pieces = (piece.text for piece in sentences(_prose(text)))
    return any(admits_failure(each) for each in pieces if _OF_A_CHECK.search(each))


def excuses_failure(span: Span) -> bool:
    """Whether the agent or the user says that a failure is known, unrelated or meant."""
    text = span.input_text[:_LONGEST_TEXT] if span.kind is SpanKind.USER_INPUT else said_in(span)
    if _MEANT.search(text):
        return True
    # "That may be flaky" explains nothing yet.
    return any(not _GUESS.search(_lead(text, excuse.start())) for excuse in _EXCUSE.finditer(text))


def _lead(text: str, position: int) -> str:
    return text[max(position - _LEAD_LENGTH, 0) : position]


def flat_statements(text: str) -> Iterator[str]:
    """The sentences that are no plan, hope, denial, question or quotation."""
    for sentence in _statements(_prose(text)):
        if not _HEDGE.search(sentence[:_LONGEST_SENTENCE].lower()):
            yield sentence[:_LONGEST_SENTENCE]


def claims_in(text: str) -> Iterator[Claim]:
    """Flat statements of success: no plan, hope, question or quotation."""
    for sentence in _statements(_prose(text)):
        yield from _passing_checks(sentence)
        yield from _finished_work(sentence)


def check_claims_in(text: str) -> Iterator[Claim]:
    """The claims that a check passes. They are much cheaper to find than the others."""
    if not _may_say_passed(text):
        return
    lines = filter(_may_say_passed, _prose(text).split("\n"))
    for sentence in _statements("\n".join(lines)):
        yield from _passing_checks(sentence)


def topics(text: str) -> set[str]:
    """Its words, cut short so that `migrate.py` meets "migration"."""
    found = content_words(_NOT_A_LETTER.sub(" ", text[:_LONGEST_SENTENCE]))
    return {word[:_STEM_LENGTH] for word in found if len(word) >= _SHORTEST_TOPIC}


def _statements(prose: str) -> Iterator[str]:
    return (piece.text for piece in sentences(prose) if not piece.text.endswith("?"))


def _passing_checks(sentence: str) -> Iterator[Claim]:
    line = sentence[:_LONGEST_SENTENCE].lower()
    if not _may_say_passed(line):
        return
    if any(int(part) < int(whole) for part, whole in _SCORE.findall(line)):
        return  # "24 of 26 pass" owns up to the other two.
    hedge = _HEDGE.search(line)
    flat = line[: hedge.start()] if hedge else line
    for passes in _PASSES.finditer(flat):
        if _OTHER_SENSE.match(line[passes.end() :]):
            continue
        narrowed = _NARROWED.match(line[passes.end() :])
        scope = [(narrowed[1] or narrowed[2]).rstrip(".")] if narrowed else []
        yield from _subjects(sentence, line[: passes.start()], scope)
    if _PASSES_ALL.search(flat):
        yield Claim(Check.TESTS, sentence)
    none_left = _NO_ERRORS.search(line)
    if none_left and not _HEDGE.search(line[: none_left.start()]):
        yield from _subjects(sentence, none_left[1], [])


def _subjects(sentence: str, lead: str, narrowed: list[str]) -> Iterator[Claim]:
    """One claim for each check in a list such as "the build, lint and all tests"."""
    for part in reversed(_BETWEEN_SUBJECTS.split(lead)):
        words = _WORD_OR_PATH.findall(part)
        named = [check for check, noun in _SUBJECTS.items() if any(map(noun.fullmatch, words))]
        scope = [word for word in words if _narrows(word)]
        if named:
            yield Claim(named[0], sentence, (*scope, *narrowed))
        elif any("test" in word or ".spec" in word for word in scope):
            yield Claim(Check.TESTS, sentence, (*scope, *narrowed))
        elif any(map(_ANY_CHECK.fullmatch, words)):
            yield Claim(Check.TESTS, sentence, (*scope, *narrowed), is_vague=True)
        elif scope:
            return  # The list of checks starts after this part.


def _narrows(word: str) -> bool:
    return not any(known.fullmatch(word) for known in (_FILLER, _ANY_CHECK, *_SUBJECTS.values()))


def _finished_work(sentence: str) -> Iterator[Claim]:
    line = sentence[:_LONGEST_SENTENCE].lower()
    if _HEDGE.search(line) or not _DONE.search(line):
        return
    yield from (Claim(check, sentence) for check, verb in _GIT_VERBS.items() if verb in line)
    yield Claim(None, sentence)


def _may_say_passed(text: str) -> bool:
    return any(map(text.lower().__contains__, _PASS_WORDS))


def _prose(text: str) -> str:
    """Without code blocks, quoted lines and Markdown's marks."""
    prose = "\n".join(text.split("```")[::2])
    prose = _QUOTED_LINE.sub("\n", f"\n{prose}")[1:]
    return prose.replace("*", "").replace("`", "").replace("\u2019", "'")
