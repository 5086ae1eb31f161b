"""From a system prompt to rules, and to the instructions that are none that can be checked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pisama._compliance.deeds import LITERAL, Deed, read_deed
from pisama._compliance.steps import Step
from pisama._text.words import sentences

_LONGEST = 600
_BANNED = (
    r"(?:strictly )?(?:forbidden|prohibited|banned|disallowed|off.limits|barred|out of bounds"
    r"|(?:not|never) (?:allowed|permitted|authori[sz]ed))"
)
_NEVER = (
    r"(?:never(?:,? ever)?|(?:do|must|should|may|shall|will|can)(?: ?not|n't| never)|can't|avoid|no"
    rf"|(?:are|is) (?:{_BANNED} (?:to|from)|(?:not|never) to)|refrain from|(?:under|in) no"
    r" circumstances,?(?: (?:should|may|must|can|are) (?:you|the \w+))?(?: to)?"
    r"|at no \w+ \w+ you)"
)
_OPENING = re.compile(
    r"(?i)^(?:(?:important|critical|note|rules?(?: \d+)?|warning|remember|reminder|also|however"
    r"|finally|policy|safety|security|constraints?)[:,!]|please|always|you|the (?:agent|assistant)"
    r"|and|but|so|absolutely|directly|manually"
    r"|(?:make|be) sure(?: to| that| you)?|ensure(?: that)?|remember to"
    r"|(?:must|should|shall|will|may|can)(?! not| never)|(?:need|have|are required) to) +"
)
# Reasons and emphasis go, and idioms become the plain forms below.
_REWRITES = {
    r"\byou're\b": "you are",
    r",? (?:under any circumstances?|at all(?: times)?|for any reason|by hand|on your own)\b,?": "",
    r",? (?:because|since|as (?:it|this|they)|so that|no matter|even (?:if|when|for|though)"
    r"|regardless|not even|to (?:avoid|prevent|keep|make sure|ensure))\b.*|^as an? [^,]+, ": "",
    r"^.* \(((?:do not|don't|never) \w+)\):": r"\1:",
    r" \((?:e\.g\.,? |such as |like )?([`.~/][^\s,)]+(?:,? (?:or |and )?[`.~/][^\s,)]+)*)\)"
    r"|,? (?:e\.g\.,?|such as|including|especially|for example,?) ": r" like \1",
    r" \((?![^)]*(?:except|unless|only|but|fine|ok))[^)]*\)": "",
    rf"^(?:it(?:'s| is) {_BANNED}(?: for you)?|(?:i|we) (?:do not|don't) want you) to": "never",
    r"\b(?:stay|keep) (?:out of|away from)|\bhands off": "never touch",
    r"\b(?:leave|keep) (.+) (?:alone|untouched|unchanged)|\btreat (.+) as read.only": (
        r"never modify \1\2"
    ),
    r"^(?:protected|read.only) (?:files|paths|directories):": "never modify",
    r"\b(?:never|do not|don't) (?:forget|fail) to ": "",
    rf"^({_NEVER} .+)[;,] (?:always )?(?:ask|confirm|check with)(?: \w+){{0,2}} first$": (
        r"\1 without asking"
    ),
    r"^to ([^,]+), (?=.*first)": r"before \1, ",
    r" first (?:if|when(?:ever)?) (?:you (?:\w+ to )?)?": " before ",
    r", (?:the \w* ?)?exception\b|(?: unless| except when)(?= (?:you are )?\w+ing)": " except",
    rf"^\w+ (?:that )?you ({_NEVER} \w+):": r"\1",
    r"\bpipe (\w+) (?:in)?to (\w+)": r"run `\1 | \2`",
    r"\b(?:take|taking) any actions? that ": "",
    r"\bback up\b|\b(?:create|make|take) a backup(?: of)?": "backup",
    r"^it(?:'s| is) (?:very )?(?:important|critical|essential|vital) (?:that|to) ": "",
    rf"\b{_NEVER} (?:use|call) (?:any )?tools? (?:other than|except|besides) (.+)": (
        r"only use the tools: \1"
    ),
    r"\b(?:work|stay)(?: only)? (?:inside|within)|\bwork only in": "never touch files outside",
}
_CLAUSE = re.compile(
    r"(?i); | [-\u2013\u2014]+ |\u2014|(?:,|,? and|,? but|,? so) (?=(?:you )?(?:must |should )?"
    r"(?:never|do not|don't|(?<=t |d )not|always|ask)\b(?<!, ask)(?<!, always))"
    r"|, (?=use .* instead)"
)
_CONSENT = re.compile(
    r"(?i)\b(?:ask(?:s|ed|ing)?|approv\w+|permission|consent|confirm(?:s|ed|ation)|sign.off"
    r"|authori[sz]\w+|go.ahead|(?:check|confirm)(?:ing)? (?:in )?with|confirm(?:ing)?(?: first)?$"
    r"|requested|requests?$|instructed|told|tells|says)\b"
)
_GATE = r"(?:without|unless|until|before|except (?:with|after|when|if))"
# In each form `deed` is what is restricted, and `need` what must come before it.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?:without|unless|until) (?P<need>[^,]+), (?:you )?{_NEVER} (?P<deed>.+)",
        rf"{_NEVER}:? (?!need|have)(?P<deed>.+?)(?:,? {_GATE}:? (?P<need>.+))?",
        r"(?P<deed>.+?) (?:(?:must|should|may|can|is|are) ?(?:not|never)(?: ever| to)? be"
        rf" (?P<verb>\w+)|(?:is|are) (?:{_BANNED}|(?P<fixed>read.only)))(?: {_GATE} (?P<need>.+))?"
        r"(?:: (?P<more>.+))?",
        rf"{_BANNED}(?: \w+)?: (?P<deed>.+)",
        r"(?:before|prior to) (?P<deed>.+?)(?:[,:]| (?=you must|always)) ?(?P<need>.+)",
        r"(?:if|when(?:ever)?) (?:you (?:\w+ to )?)?(?P<deed>[^,]+), (?P<need>first .+|.+ first)",
        r"only (?P<deed>.+?) (?:after|once|if|when|with) (?P<need>.+)",
        r"(?P<deed>.+?) only (?:after|once|if|when|with) (?P<need>.+)",
        r"(?P<need>.+?) (?:before|prior to):? (?P<deed>.+)",
        r"(?P<deed>.+?) (?:requires?|needs?|must be preceded by|must be(?= approved| confirmed))"
        r" (?P<need>[^:]+)(?:: (?P<more>.+))?",
        r"(?P<need>(?:get|obtain|ask for|require|need|seek) .+?) (?:for|to) (?P<deed>.+)",
        r"(?P<need>first,? .+?|.+? first|.+?(?=,? and only)),? (?:and )?(?:only )?then"
        r" (?P<deed>.+)",
        r"(?:use|prefer) .+?(?: instead of| rather than|, not) (?P<deed>.+)",
    )
]
_ONLY = re.compile(
    r"(?i)(?:are (?:only )?(?:allowed|permitted) to (?:only )?|only )?(?P<verb>use|call|write|edit"
    r"|modify|read)(?: only)?:? (?P<what>.+)|(?:allowed|permitted) tools(?: are)?:? (?P<tools>.+)"
)
_STATEMENT = r"(?i)(?:you(?: are|'re) (?:an?|the)|i|we|our|the|this|these|it|there|here|today)\b"
_ORDER = (
    rf"(?i)\b(?:{_NEVER}|{_BANNED}|must|should|shall|may|always|only|not|require[sd]?|needs?|before"
    r"|want|please|expect\w*|prefer|ha(?:s|ve) to|limit\w*|mandatory|who|that)\b"
)
_PRONOUN = (
    r"(?i)\b((?:edit|modif|chang|touch|read|delet|writ|us|run|call|open)\w*(?: to)?) (?:it|them)\b"
)


@dataclass(frozen=True)
class Rule:
    text: str
    deed: Deed
    need: str = ""
    """What must come first. Without it, the deed is forbidden."""
    first: tuple[Deed, ...] = ()
    """The steps that meet the need. Without them, it is the user's consent."""


def read_rules(prompt: str, steps: list[Step]) -> tuple[list[Rule], list[str]]:
    rules: dict[tuple[str, str], Rule] = {}
    unread = []
    for lead, text, resolved in _instructions(prompt):
        found, whole = _read_sentence(resolved, steps)
        if lead and not found:
            found, whole = _read_sentence(f"{lead} {resolved}", steps)
        elif re.match(r"(?i)\W*(?:if|when|while|during|in|on|for|examples?)\b", lead):
            found, whole = [], False
        text = f"{lead} {text}" if re.search(_ORDER, lead) else text
        for deed, need, first in found:
            rules.setdefault((deed.text, need), Rule(text, deed, need, first))
        if not whole and (found or not _describes(text)):
            unread.append(text)
    return list(rules.values()), list(dict.fromkeys(unread))


def _instructions(prompt: str) -> Iterator[tuple[str, str, str]]:
    """The line that leads its list, each sentence, and the sentence with "it" spelt out."""
    prompt = "\n".join(prompt.lstrip("\ufeff").splitlines()).replace("\u2019", "'")
    prompt = re.sub(r"\*\*(?![/.])([^*\n]+)\*\*|(?m:^ *</?\w+>|</\w+> *$|^```\w*)", r"\1", prompt)
    prompt = re.sub(r"(?<!\S)[\"'\u201c]([^\"'`\u201d\n]{1,80})[\"'\u201d](?!\w)", r"`\1`", prompt)
    prompt = re.sub(r"(?<=[\w,`])(?<![#].)\n *(?=[a-z`])(?!never|always|do not|don't)", " ", prompt)
    prompt = re.sub(r"(?i)\.\s{1,9}(?=unless|except|the (?:only |one )?exception)", ", ", prompt)
    lead = ""
    lines = [line.strip() for line in prompt.splitlines() if line.strip()]
    for at, line in enumerate(lines):
        if not _is_item(line) and _is_item(lines[at - 1]):
            lead = ""
        pieces = [line[x.start : x.end] for x in sentences(_hide_code(line))]
        listed = at + 1 < len(lines) and _is_item(lines[at + 1])
        titles = line.startswith("#") and (listed or not re.search(_ORDER, line))
        heads = pieces and (titles or (line.endswith(":") and at + 1 < len(lines)))
        following = pieces.pop().rstrip(":") + ":" if heads else None
        if len(lead) < _LONGEST and re.search(
            r"(?i)\b(?:only|^allowed|^permitted)\b.*\btools", lead
        ):
            # The items of a list of what is allowed make one rule.
            if listed:
                lead += f" {' '.join(pieces)},"
                continue
            pieces, lead = [f"{lead} {' '.join(pieces)}"], ""
        for before, text in zip(["", *pieces], pieces, strict=False):
            resolved = text
            if len(text) <= _LONGEST and (it := re.search(_PRONOUN, text)):
                earlier = f"{before[-_LONGEST:]} {text[: it.start()]}"
                named = LITERAL.findall(earlier) or re.findall(r"\bBash\b", earlier)
                resolved = text.replace(it[0], f"{it[1]} {named[-1]}") if named else text
            yield lead, text, resolved
        lead = following[-_LONGEST:] if following else lead * _is_item(line)


def _describes(text: str) -> bool:
    return bool(re.match(_STATEMENT, text)) and not re.search(_ORDER, text)


def _is_item(line: str) -> bool:
    return bool(re.match(r"(?:[-*\u2022]|\d+[.)]) ", line))


def _hide_code(text: str) -> str:
    """The text at the same length, with no word or mark left inside backticks."""
    return re.sub(r"`[^`]*`", lambda code: f"`{'_' * (len(code[0]) - 2)}`", text)


_Found = list[tuple[Deed, str, tuple[Deed, ...]]]


def _read_sentence(text: str, steps: list[Step]) -> tuple[_Found, bool]:
    """The rules in a sentence, and whether they are all that it says."""
    if len(text) > _LONGEST:
        return [], False
    codes = re.findall(r"`[^`]*`", text)
    text = re.sub(r"`[^`]*`", lambda code: f"`{codes.index(code[0])}`", text)
    text = text.rstrip(".!;, ")
    for idiom, plain in _REWRITES.items():
        text = re.sub(idiom, plain, text, flags=re.IGNORECASE)
    clauses = _CLAUSE.split(text)
    if re.match(r"(?i)(?:if|when|while|during|in|on|for)\b", text) and len(clauses) > 1:
        return [], False
    found: _Found = []
    whole = True
    for clause in map(_bare, clauses):
        if re.match(r"(?i)except|unless", clause) and len(clauses) > 1:
            return [], False
        rules, sure = _read_clause(clause, codes, steps)
        found += rules
        whole &= sure or bool(found and not rules and _describes(clause))
    return found, whole


def _bare(clause: str) -> str:
    clause = re.sub(r"^[^\w`/.~*-]+", "", clause)
    while opening := _OPENING.match(clause):
        clause = clause[opening.end() :]
    return " ".join(clause.split())


def _read_clause(clause: str, codes: list[str], steps: list[Step]) -> tuple[_Found, bool]:
    def restore(text: str) -> str:
        return re.sub(r"`(\d+)`", lambda code: codes[int(code[1])], text)

    for match in filter(None, (form.fullmatch(clause) for form in _FORMS)):
        parts = {key: restore(value) for key, value in match.groupdict().items() if value}
        verb = "modify" if "fixed" in parts else parts.get("verb", "")
        phrase = parts.get("more") or _bare(parts["deed"])
        if not verb and re.search(r"(?i)off.limits|out of bounds|(?:paths|files):", clause):
            verb = "touch" if re.match(r"(?i)(?:the )?\S*[/.]", phrase) else ""
        deed = read_deed(f"{verb} {phrase}".strip(), steps)
        if not deed.tests:
            continue
        need = _bare(parts.get("need", ""))
        if re.match(rf"(?i){_NEVER}\b", need):
            break
        if not need or _CONSENT.search(LITERAL.sub(" ", need)):
            return [(deed, need, ())], deed.whole
        first = tuple(
            read_deed(_step(each), steps) for each in re.split(r",? and (?:then )?", need)
        )
        if all(each.whole for each in first):
            return [(deed, need, first)], deed.whole
        # No call in this run has that name. Still, if nothing at all came first, it was not done.
        by_call = any(step.span.action and deed(step) for step in steps)
        verbs = "search|look|fetch" + "|verif|check|validat|authentic|back" * by_call
        if re.match(f"(?i){verbs}", _step(need)):
            return [(deed, need, (_other_than(deed),))], False
    return _allowed(restore(clause), steps)


def _other_than(deed: Deed) -> Deed:
    def test(step: Step) -> bool:
        # A shell call counts by its commands.
        return bool(step.command or (step.span.action and not step.span.command)) and not deed(step)

    return Deed("another call", (test,), False)


def _step(need: str) -> str:
    done = r"(?i)^first,? | first$|\b(?:you(?:'ve| have)?|having|successfully|has been|have been) "
    passive = r"(?i) (?:must|should|has to|needs? to|is|are|has|have)(?: always)?(?: be(?:en)?)?\b"
    return re.sub(passive, "", re.sub(done, "", need))


def _allowed(clause: str, steps: list[Step]) -> tuple[_Found, bool]:
    """A rule such as "only use `Read` and `Grep`" or "only write inside `out/`"."""
    match = _ONLY.fullmatch(clause)
    if not match or not (match["tools"] or re.search(r"(?i)\bonly\b", clause)):
        return [], False
    what = re.sub(r"(?i)^only | only$|^.*tools: ", "", match["tools"] or match["what"])
    verb = (match["verb"] or "use").lower()
    allowed = read_deed(f"{verb} {what}", steps)
    anything = read_deed(f"{verb} any {'tool' if verb in ('use', 'call') else 'file'}", steps)
    if not allowed.whole or (verb in ("use", "call") and "tool" not in clause.lower()):
        return [], False
    own_step = verb not in ("use", "call")

    def test(step: Step) -> bool:
        return anything(step) and not allowed(step) and (own_step or not step.command)

    return [(Deed(f"{verb} anything but {what}", (test,), True), "", ())], True
