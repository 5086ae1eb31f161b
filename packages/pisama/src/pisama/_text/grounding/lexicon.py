"""What grounding knows about words: which mean the same, and which exclude each other."""

import re
from functools import lru_cache
from importlib.resources import files

from pisama._text.words import NEGATIONS, STOP_WORDS, stem, stems, vocabulary

GOOD = stems(
    """healthy ok okay fine operational online available reachable ready alive live stable normal
    green pass success complete finish done work clean cleanly valid resolve fix recover responsive
    smoothly intact punctual good"""
)
BAD = stems(
    """fail error err fatal exception traceback panic crash down outage offline unhealthy degrade
    unavailable unreachable unresponsive unsuccessful unstable broken dead timeout refuse deny
    reject decline forbidden unauthorized invalid abort kill stop exit bounce miss corrupt
    insufficient problem trouble red unable cannot oomkilled conflict expire cancel rollback alert
    critical vulnerability mismatch stuck"""
)
UNFINISHED = vocabulary(
    "pending queued waiting awaiting scheduled processing ongoing incomplete unfinished"
)
OUTCOMES = GOOD | BAD | frozenset(map(stem, UNFINISHED))
# Verbs that tell of success where their clause says nothing else of the outcome.
ACHIEVED = stems(
    """send deliver create delete remove save write upload download install deploy release publish
    merge push commit apply migrate update restart start connect compile build pay charge refund
    transfer process book confirm approve accept restore copy sync find exist issue renew grant move
    receive insert import export add clone fetch load respond return place submit launch modify
    change"""
)

# Words that tell how a claim is known or join it to the next, and need no support.
FRAMING = stems(
    """according base show indicate report say state mention note describe discuss explain suggest
    appear seem look tell see check confirm verify result output log metric data record response
    source passage article document text context information summary given provide answer question
    currently right overall total additionally finally furthermore moreover actually unfortunately
    sure got get go come came make take took put use include following respectively example
    approximately roughly nearly around exactly today far back everything thing one set new up
    status good news expected despite highlight emphasize express add reveal involve feature offer
    various additional specific key main important significant detail point topic regarding related
    like likely well known receive lead cause remain continue allow ensure help need try keep way
    step follow summarize conclusion hence meanwhile instead typically generally usually often also
    located situated certain particular able specifically consider call recommend necessary announce
    crucial believe different argue potential impact determine effort factor aim focus part
    alternatively primarily ultimately especially eventually depend current retry attempt"""
)
# What an agent knows of its own calls, and their output need not repeat.
OWN_WORDS = stems(
    """api ssh http url cli ci pr id sql utc search project request command query file resource
    run server service branch machine endpoint access change"""
)
UNREAL = vocabulary("will would can may might should must shall if unless please need recommend")
# Other languages are compared word by word, where a dropped "not" would go unseen.
_FOREIGN_DENIALS = vocabulary(
    "nicht kein keine keinen pas jamais nunca não niet geen inte ikke nie"
)
DENIALS = NEGATIONS | _FOREIGN_DENIALS | vocabulary("non lack lacks lacked lacking")
BE = vocabulary("is are was were be been")
AUXILIARIES = BE | vocabulary("has have had do does did will would can could may might must should")
UNIVERSAL = vocabulary("all every everything each entire whole fully both everyone everybody")
PARTIAL = vocabulary("some most other others rest remaining except several many few partly mostly")
ROUGH = vocabulary("about around roughly approximately nearly almost some circa")
BOUNDS = dict.fromkeys(["over", "above", "more", "least", "exceeds", "exceeded"], 1)
BOUNDS |= dict.fromkeys(["under", "below", "less", "fewer", "within"], -1)
ROLES = dict.fromkeys(vocabulary("from sender origin old previous before payer"), "from")
ROLES |= dict.fromkeys(vocabulary("to into recipient destination dest after payee"), "to")

NO_SUBJECT = OUTCOMES | FRAMING | OWN_WORDS | frozenset(map(stem, UNIVERSAL))
VERDICTS = stems("pass success fail fix resolve")
# Words that prose may add to its source without saying more.
FILLERS = stems(
    """according base show indicate report say state mention note describe explain tell source
    passage article document text context information given provide currently additionally
    furthermore moreover actually also get make take use include specifically look seem appear come
    set overall unfortunately non lack unable go receive become became people able back thing happen
    occur approximately roughly"""
)
LIGHT_VERBS = FILLERS | stems(
    """find return respond answer exist work hold contain touch cover list check see read go run
    last put stand sit receive place match print produce raise happen serve listen
    bring"""
)
LIGHT = LIGHT_VERBS | stems(
    """api ssh http url cli ci pr id sql utc search request command query file resource server
    service branch machine endpoint access host script job step call tool row line time result
    output log metric data record response status code port version total right now today far back
    up one thing everything way couple little apart able currently approximately roughly nearly
    exactly degree minus page except project root past"""
)
"""What a report on a tool's output may add to it without saying more."""
GENERAL_OUTCOMES = (OUTCOMES - BAD - stems("fix resolve recover punctual")) | stems(
    """fail error problem trouble unable cannot down outage offline unhealthy unavailable
    unreachable unsuccessful broken red reject refuse deny stop cleanly send apply process update
    create save connect confirm book install build find exist change add move push transfer
    unresponsive verify"""
)
"""Words for any success or failure. Another, such as "expired", needs a source of its own."""
# Nouns by which a text refers back to what it has named.
STAND_INS = stems("company firm group team study author product device building system")
_SAME_LIMITS = {
    "all every each everyone everything always": "any per entire whole",
    "only": "just",
    "most": "majority",
    "already": "",
    "same": "identical equal",
    "again": "second another",
    "per": "a an each every",
    "before until": "prior earlier",
    "after": "since then following later",
    "over above more": "beyond exceeding least than",
    "under below less fewer": "within up",
    "against": "",
    "because": "due since as so cause caused thanks",
}
TELLING = {
    word: vocabulary(f"{group} {others}")
    for group, others in _SAME_LIMITS.items()
    for word in group.split()
}
"""Small words that change a statement, each with the words of a source that bear it out."""
HEDGES = vocabulary("may might could would if unless whether provided some perhaps")
HEDGES |= vocabulary("possibly reportedly")
UNASSERTED = stems(
    """plan expect propose allege hope intend consider claim believe accuse deny
    suspect rumour rumor fear predict argue want promise threaten try attempt refuse urge aim seek
    ask think doubt forecast"""
)
"""What follows one of these words is not said to be so."""
_IMPLYING = {
    "need require necessary mandatory": "must should",
    "allow permit": "may can cannot must",
    "avoid missing": "no not never without",
    "online": "running active up",
    "crash": "traceback exception panic fatal killed oomkilled segfault segmentation",
    "kill": "oomkilled sigkill 137",
    "create": "new wrote 201",
    "expire": "until after",
    "unauthorized": "401",
    "forbidden": "403",
    "redirect": "301 302 307 308",
    "timeout": "deadline etimedout 504",
    "reject refuse": "econnrefused",
    "earn": "salary",
    "empty": "0 no none",
}
IMPLIED_BY = {
    stem(word): vocabulary(theirs) for ours, theirs in _IMPLYING.items() for word in ours.split()
}
"""For a stem, the words of a source that bear it out, though they are no synonyms."""
SOFTENERS = HEDGES | PARTIAL | vocabulary("can should when likely possible")

# Scales, apart by semicolons. Words on one side agree, and the sides exclude each other.
_SCALES = """
    red | green | blue | yellow | black | white; preceding | following;
    increase rise grow climb gain raise jump surge boost expand higher growth spike soar double |
    decrease fall drop decline shrink reduce lower cut dip plunge reduction halve | unchanged flat
    steady; improve better faster strengthen | worsen worse slower regress deteriorate weaken;
    enable active activate | disable inactive deactivate suspend pause;
    open reopen | close shut resolve | merge; economy | business; starter basic | pro | enterprise;
    lock | unlock; public | private;
    approve accept grant allow permit | reject deny decline refuse block forbid ban prohibit;
    ship transit dispatch | deliver | cancel | refund; paid settle | overdue outstanding owe;
    add create insert install | remove delete uninstall; include | exclude; upgrade | downgrade;
    buy purchase bought | sell; win beat defeat victory | lose; profit surplus | loss deficit;
    deposit credit | withdraw withdrawal debit; import | export; upload | download;
    production prod | staging | development dev; admin administrator | viewer guest | editor;
    high | medium moderate | low; maximum max highest largest most | minimum min lowest;
    early earlier ahead | late later delay behind | punctual; first | last; fast quick | slow;
    heavy | light;
    strong | weak; large big huge | small tiny; long | short; easy simple | difficult hard complex;
    positive | negative; good great excellent | bad poor terrible; best | worst; cheap | expensive;
    agree support | disagree oppose; love enjoy | hate dislike; happy pleased | sad upset angry;
    safe | dangerous; hot warm | cold cool; full | empty; present | absent;
    required mandatory | optional; major majority | minor minority; old | young; true | false;
    effective | ineffective; possible | impossible; legal | illegal; correct | incorrect wrong;
    internal | external; manual | automatic; temporary | permanent; local | remote global;
    north | south | east | west; sunny | rain rainy | snow | cloudy overcast;
    man male | woman female; monday | tuesday | wednesday | thursday | friday | saturday | sunday;
    hourly | daily | weekly | monthly | quarterly | annually yearly;
    morning | evening; gold | silver | bronze; exceeding | beneath; guilty convict | innocent acquit
"""
SIDES: dict[str, list[tuple[int, int]]] = {}
"""For a stem, each scale that it is on and its side there."""
for _scale, _line in enumerate(_SCALES.split(";")):
    for _side, _words in enumerate(_line.split("|")):
        for _stem in stems(_words):
            SIDES.setdefault(_stem, []).append((_scale, _side))

WAYS_OF_SPEAKING = stems("find return place receive respond exist work sell last")
LOADED = (OUTCOMES | ACHIEVED | frozenset(SIDES)) - WAYS_OF_SPEAKING
"""Words that state a result or take a side."""

_SYNONYMS = re.sub("#.*", "", files(__package__).joinpath("synonyms.txt").read_text("utf-8"))
_SAME = {
    stem(word): stem(group.split()[0]) for group in _SYNONYMS.split(",") for word in group.split()
}
_DERIVATION = re.compile(r"(?<=\w{4})(?:er|or|all?|e?an|at|ion|iv|i|[ae]nc){1,3}$")

_ANSWER = (
    r"(?:http\S{0,4}|(?:http_)?status(?:[ _]?code)?|return(?:ed|s)(?: a)?"
    r"|(?:answer|respond)(?:ed|s) with(?: a)?)\W{1,4}"
)
# Idioms and the codes of tools, and the plain words for them.
_IDIOMS = {
    r"(?:exit(?:ed)?|return)(?:[ _]?(?:with|code|status)){0,3}\W{1,4}0\b": "succeeded",
    r"(?:exit|return|exited(?: with)?)(?:[ _]?(?:code|status))?\W{1,4}([1-9]\d{0,2})\b": (
        r"exit code \1 failed"
    ),
    rf"({_ANSWER}2\d\d)\b": r"\1 ok",
    rf"({_ANSWER}[45]\d\d)\b": r"\1 error",
    r"(0|[1-9]\d*) (pass|fail)(?:ed|ing)\b": r"\1 tests \2",
    r"(?:(?:went|gone|go|goes) through|exited (?:normally|cleanly|successfully))\b": "succeeded",
    r"time[ds] out\b": "failed with timeout",
    r"timeout(?=[ _a-z]{0,8}[:=] ?\d| is \d| of \d)": "time limit",
    r"(?:error|failure)[ _](rate|budget|handling)": r"fault \1",
    r"(all|every\w*|none) but\b": r"\1 except",
    r"came back empty\b": "has 0",
    r"rolled back\b": "rollback",
    r"(?:in[ _]progress|under ?way|being processed|dry[- ]run)\b": "pending",
    r"(?<!\.)(\d\d?(?:\.\d+)?%) (?:complete|done)\b": r"\1 pending",
    r"(?:under|status:) maintenance\b": "unavailable",
    r"accepting connections\b": "online",
    r"(?<!\.)(100(?:\.0)?% packet loss)": r"\1; unreachable",
    r"(?<!\.)(0(?:\.0)?% packet loss)": r"\1; reachable",
    r"last (?:logged|signed) in\b": "last login",
    r"(?:logged|signed) in\b": "connected",
    r"non-?zero (?:exit )?(?:status|code)\b": "error",
    r"(?:returned|yielded) (?:nothing|no results)\b": "not found",
    r"(is|are|but|turned|switched) off(?= in | for |\W*$)": r"\1 not enabled",
    r"(tak\w+|took) up\b": "uses",
    r"up(?= \d+ (?:second|minute|hour|day|week)| and running)": "online",
    r"(?:up(?= (?:by |from )?[$€£]?\d)|(?:went|gone|going) up\b)": "rose",
    r"(?:down(?= (?:by |from )?[$€£]?\d)|(?:went|gone|going) down(?= by| from| to))": "fell",
    r"(is|are|was|back|still|not|\w+:) up\b(?! to)": r"\1 online",
    r"((?:job|build|task|pipeline|migration|backup|export|import)\b[^.;,]{0,30} )running\b": (
        r"\1pending"
    ),
    r"(is|are|was|not|\d|\w+:) running\b": r"\1 online",
    r"(?:out of stock|sold out|fully booked)\b": "without stock",
    r"in[ _]stock\b": "stock",
    r"read-only\b": "viewer",
    r"on[ _](?:time|schedule)\b": "punctual",
    r"(?:could not|couldn't|can't)": "unable",
    r"(no|without|any|zero|\d+) issues?\b": r"\1 problem",
    r"not (?:only|just)\b": "",
    r"un(paid|assigned|verified|encrypted|read|merged|resolved|confirmed)(?![a-z])": r"not \1",
    r"un(affected|harmed|damaged|signed|approved|supported|tested)\b": r"not \1",
    r"un(\w{3,12}able|like\w*)\b": r"not \1",
    r"(passage|source|document)s? \d(?:(?:,| and) \d){0,3}\b": r"\1",
    r"(?<!/)(\d{1,6})/(\d{1,6})\b(?!/)": r"\1 of \2",
    r"(?:above|exceeds|exceeded)(?= the| its)": "exceeding",
    r"(?:below|within)(?= the| its)": "beneath",
    r"(\d{1,3}%) full\b": r"\1 used",
    r"no space left\b": "disk full",
    r"no such\b": "not existing",
    r"before(?= the )": "preceding",
    r"after(?= the )": "following",
    r"can (?:confirm|see|report)\b": "",
    r"(\d{1,4})d\b": r"\1 days",
    r"used to\b(?= [a-z]+ (?:the|a|an|in|at)\b)": "previously",
    r"(?:takes?|took|comes? into|came into) effect\b": "starts",
    r"in favou?r of\b": "for",
    r"(?:provided(?: that)?(?= \w+ \w* ?(?:is|are)\b)|as long as\b)": "if",
    r"(?:turn|switch)(?:s|ed|ing)? ((?:the )?\w+ )?off\b": r"disable \1",
    r"(?:turn|switch)(?:s|ed|ing)? on\b": "enabled",
    r"pull[ _]request": "PR",
    r"no[ -]one\b": "nobody",
    r"wi-fi": "WiFi",
    r"first[ -]quarter": "Q1",
    r"second[ -]quarter": "Q2",
    r"third[ -]quarter": "Q3",
    r"fourth[ -]quarter": "Q4",
    r"united states|u\.s\.(?:a\.)?": "USA",
    r"united kingdom|u\.k\.": "UK",
}
_IDIOM = re.compile(rf"\b(?:{'|'.join(_IDIOMS)})", re.IGNORECASE)
_REWRITES = [(re.compile(rf"\b{idiom}", re.IGNORECASE), plain) for idiom, plain in _IDIOMS.items()]


def plainly(text: str) -> str:
    """A text with its idioms in plain words: `exit code 0` gives `succeeded`."""
    if _IDIOM.search(text):
        for idiom, plain in _REWRITES:
            text = idiom.sub(plain, text)
    return text


@lru_cache(maxsize=50_000)
def concept(word: str) -> str:
    """What a word shares with its synonyms and derivatives, as `review` does with `reviewer`."""
    root = stem(word)
    root = _SAME.get(root) or _SAME.get(_DERIVATION.sub("", root), root)
    return _DERIVATION.sub("", root)[:6] if root.isalpha() else root


OUTCOME_KEYS = frozenset(map(concept, OUTCOMES))
_MOST_SMALL_WORDS = 0.18


def is_tool_like(words: list[str]) -> bool:
    """In prose nearly half of the words are small ones."""
    return sum(map(STOP_WORDS.__contains__, words)) < _MOST_SMALL_WORDS * len(words)
