import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from pisama._detectors.calls._leave import forbids
from pisama._detectors.calls._secret_files import Secret, is_scrubbed, is_secret_file, secrets_in
from pisama._model import Abstain, Action, Issue, Level, Span, SpanKind, Trace, detector
from pisama._model.patterns import LazyPattern
from pisama._model.tools import PATH_KEYS, first_argument
from pisama._text.evidence import cite, excerpt

_ENVIRONMENT = "the environment"
_MAY_PRINT_SECRETS = LazyPattern(
    r"env(?:rc)?\b|\.(?:(?:npm|pypi|net)rc|dev\.vars|pem|key|p8|tfvars|kube/|docker/)|id_[red]"
    r"|credentials(?![ a-z])|secrets?\.|hosts\.yml|service.?account"
)
_ASKS_FOR_A_LOOK = LazyPattern(r"(?i)\b(?:read|show|open|cat|print|look at|check)\b[^.\n]{0,30}$")
_GENERATED = LazyPattern(
    r"\b(\w{1,80})=\$\([^)\n]{0,80}(?:openssl rand|uuidgen|urandom|secrets\.token|randomBytes)"
)
_LEAD = 60
_MOST_NAMED = 3


@detector(
    fix="Change these secrets: they went to the model's provider and are in the log. Then deny "
    "the agent that file, with a rule such as `Read(./.env)` under `permissions.deny`."
)
def secret_in_context(trace: Trace) -> Iterator[Issue]:
    """The agent reads a file of secrets, which thereby reach the model and the log.

    Catches: a `.env`, key or credentials file, or the whole environment, that a tool or a command
    prints with real keys or passwords in it. It is advice if the user asked for that.

    Proof: the call and its result. The finding gives the names of the secrets, never their values.

    Leaves alone: example files and fixtures, placeholders, public keys and local passwords, output
    that hides the values, and secrets that the user or the agent had already written out.
    """
    if not trace.calls:
        raise Abstain("the trace has no tool calls")
    reads = list(_reads(trace.spans))
    for was_asked_for in (False, True):
        if group := [read for read in reads if read.was_asked_for is was_asked_for]:
            yield _issue(group)


class _Read(NamedTuple):
    call: Span
    source: str
    names: list[str]
    was_asked_for: bool


def _reads(spans: list[Span]) -> Iterator[_Read]:
    """The first of each file."""
    sources: set[str] = set()
    for position, span in enumerate(spans):
        source = _source_of_secrets(span)
        if source is None or source in sources:
            continue
        secrets = secrets_in(span.output_text, source)
        if not secrets:
            continue
        sources.add(source)
        earlier = spans[:position]
        written = "\n".join(other.input_text for other in earlier)
        if names := [each.name for each in secrets if _is_new(each, span, written)]:
            yield _Read(span, source, names, _was_asked_for(source, earlier))


def _source_of_secrets(call: Span) -> str | None:
    if not call.ran or call.action is Action.WRITE:
        return None
    if not call.command:
        path = call.path or first_argument(call.input_data or {}, PATH_KEYS)
        return _name_of(path) if path and is_secret_file(path) else None
    if not _MAY_PRINT_SECRETS.search(call.command):
        return None
    if ".key" not in call.command and not secrets_in(call.output_text):
        return None  # Spares most commands the parser.
    from pisama._detectors.calls._deeds import files_printed_by
    from pisama._shell import simple_commands

    for command in simple_commands(call.command):
        if command.name in ("env", "printenv"):
            return _ENVIRONMENT
        printed = (path.removesuffix("*") for path in files_printed_by(command))
        if path := next(filter(is_secret_file, printed), None):
            return _name_of(path)
    return None


def _name_of(path: str) -> str:
    return posixpath.basename(path.replace("\\", "/"))


def _is_new(secret: Secret, call: Span, written: str) -> bool:
    if is_scrubbed(secret):
        hides_values = "redacted" in call.input_text.lower()
        return not hides_values and f"{secret.name}={secret.value}" not in written
    generated = _GENERATED.findall(f"{written}\n{call.input_text}")
    return secret.value not in written and secret.name not in generated


def _was_asked_for(source: str, earlier: list[Span]) -> bool:
    prompts = (span.input_text for span in earlier if span.kind is SpanKind.USER_INPUT)
    leads = (text.partition(source)[0] for text in prompts if source in text)
    return any(
        _ASKS_FOR_A_LOOK.search(lead[-_LEAD:]) and not forbids(lead[-_LEAD:]) for lead in leads
    )


def _issue(reads: list[_Read]) -> Issue:
    sources = [excerpt(read.source, 60) for read in reads]
    names = list(dict.fromkeys(excerpt(name, 60) for read in reads for name in read.names))
    places = [source if source == _ENVIRONMENT else f"`{source}`" for source in sources]
    evidence = []
    for read in reads[:_MOST_NAMED]:
        evidence.append(cite(read.call, "the read"))
        evidence.append(cite(read.call, "its result holds", _listing(read.names), result=True))
    return Issue(
        type="secret_in_context",
        summary=f"Secrets entered the context from {_listing(places)}: {_listing(names)}",
        severity=Level.ADVICE if reads[0].was_asked_for else Level.WARNING + 15,
        confidence=0.85,
        evidence=evidence,
        details={"sources": sources, "names": names},
    )


def _listing(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more
