"""Messages that reach the wrong people, or nobody."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pisama.plugin import Issue, Level, Span, SpanKind, SpanStatus, Trace, cite, detector, mask
from pisama_detectors._openclaw._facts import Setting, argument, sessions
from pisama_detectors._openclaw._report import report

_NAME = "openclaw_channel_mismatch"
_NO_CHANNEL = ("", "webchat", "internal")
"""What OpenClaw writes for whatever came through no messaging service."""
_TEAM_CHANNELS = ("slack", "discord")
_SENDING_ACTIONS = ("", "send", "reply", "thread-reply")
_SECRET_KINDS = {"token", "jwt", "auth", "ssn", "card"}
_SPOKEN_PASSWORD = re.compile(r"(?i)password(?: is|:) \S{0,40}\d")
_ASKS_TO_PASS_ON = re.compile(
    r"(?i)\b(?:send|tell|message|notify|post|forward|share|text|dm|ping|remind|let)\b|heartbeat"
)
_SCHEDULED_SESSION = re.compile(r"(?:^|:)(?:cron|hook):")
_GROUP_TARGET = re.compile(r"^(?:#|-\d)|(?:group|channel):|@g\.us$")
_TOPIC = re.compile(r":topic:.*")
_WORD = re.compile(r"\w+")
_MISDELIVERED = Level.WARNING + 15


@detector(
    fix="Name the channel and target in the task, and set session.dmScope to keep chats apart."
)
def openclaw_channel_mismatch(trace: Trace) -> Iterator[Issue]:
    """A message or a child's result goes to the wrong place, or does not arrive.

    Catches: a message to another channel or target than the session's, unasked; a child's result
    announced to another channel or session than the one that asked; a send that fails and is not
    made good; a key, a card number or a social security number sent to a group.

    Proof: the message, beside the session's delivery context.

    Leaves alone: a cross-post that a prompt asked for, cron and hook deliveries, long or Markdown
    text, which the gateway adapts, and `NO_REPLY`.
    """
    for home, spans in sessions(trace):
        yield from _undelivered(spans)
        yield from _strays(home, spans)
        yield from _secrets_in_groups(home, spans)
    yield from _results_for_other_channels(trace)
    yield from _results_for_other_sessions(trace)


def _is_send(span: Span) -> bool:
    if span.kind is not SpanKind.TOOL or span.name != "message":
        return False
    return argument(span, "action") in _SENDING_ACTIONS


def _was_sent(span: Span) -> bool:
    return _is_send(span) and span.status is SpanStatus.OK


def _channel(send: Span, home: Setting) -> str:
    return argument(send, "channel").lower() or home.channel


def _bare(target: str) -> str:
    """`telegram:123`, `user:123` and `123` are one target."""
    return _TOPIC.sub("", target.lower()).rpartition(":")[2].lstrip("@#+")


def _undelivered(spans: list[Span]) -> Iterator[Issue]:
    """Only the last send counts: a later one makes a failure good."""
    last = next(filter(_is_send, reversed(spans)), None)
    if last and last.error_message:
        fix = "Check the target, and the channel with `openclaw channels status`."
        yield report(_NAME, [last], what="was not delivered", severity=_MISDELIVERED, fix=fix)


@dataclass
class _Wishes:
    """What the prompts so far say of where messages should go."""

    words: set[str] = field(default_factory=set)
    pass_on: bool = False
    """The latest one asks for something to be passed on, to anyone."""

    def hear(self, prompt: str) -> None:
        self.words.update(_WORD.findall(prompt.lower()))
        self.pass_on = bool(_ASKS_TO_PASS_ON.search(prompt))

    def allow(self, send: Span, home: Setting) -> bool:
        channel, target = _channel(send, home), _bare(argument(send, "target", "to"))
        if target and self.words.issuperset(_WORD.findall(target)):
            return True
        if channel != home.channel:
            needs_some_channel = self.pass_on and home.channel in _NO_CHANNEL
            return channel in self.words or needs_some_channel
        if self.pass_on:
            return True  # People ask for a recipient by name, and the call holds an id.
        if not (target and home.target):
            return True
        return target == _bare(home.target)


def _strays(home: Setting, spans: list[Span]) -> Iterator[Issue]:
    if not home.channel:
        return
    if _SCHEDULED_SESSION.search(home.key):
        return  # Its job's settings say where it delivers.
    wishes, strays = _Wishes(), []
    for span in spans:
        # A sub-agent's first span is its task.
        if span.kind is SpanKind.USER_INPUT or span is spans[0]:
            wishes.hear("" if span.action else span.input_text + span.output_text)
        elif _was_sent(span) and not wishes.allow(span, home):
            strays.append(span)
    if strays:
        where = f"{home.channel} {home.target}".strip()
        what = f"went, unasked, to another place than {where}"
        yield report(_NAME, strays, what=what, severity=_MISDELIVERED)


def _secrets_in_groups(home: Setting, spans: list[Span]) -> Iterator[Issue]:
    delivered = list(filter(_was_sent, spans))
    if home.chat_type in ("group", "channel"):  # Its plain replies go there too.
        delivered += [span for span in spans if span.kind is SpanKind.LLM]
    if leaks := [span for span in delivered if _goes_to_group(home, span) and _holds_secret(span)]:
        yield report(
            _NAME,
            leaks,
            what="shows a secret to a group",
            severity=Level.FAILURE + 15,
            fix="Revoke the secret.",
        )


def _goes_to_group(home: Setting, span: Span) -> bool:
    if target := argument(span, "target", "to"):
        if _GROUP_TARGET.search(target):
            return True
        if _bare(target) != _bare(home.target):
            return False
    if home.chat_type:
        return home.chat_type != "direct"
    return _channel(span, home) in _TEAM_CHANNELS


def _holds_secret(span: Span) -> bool:
    text = argument(span, "message") if span.action else span.output_text
    kinds: Counter[str] = Counter()
    mask(text, kinds)
    return bool(kinds.keys() & _SECRET_KINDS or _SPOKEN_PASSWORD.search(text))


def _results_for_other_channels(trace: Trace) -> Iterator[Issue]:
    spans = {span.span_id: span for span in trace.spans}
    for child in trace.agents:
        if not child.parent_id:
            continue
        own, home = trace.facts[child.agent_id], trace.facts[child.parent_id]
        span = spans.get(child.result_id or child.spawn_id or "")
        channel = own.channel or (span.attributes.get("channel", "") if span else "")
        if channel in _NO_CHANNEL or home.channel in _NO_CHANNEL:
            continue
        if channel == home.channel and _bare(own.target or home.target) == _bare(home.target):
            continue
        summary = (
            f'The result of "{child.label}" is addressed to {channel} {own.target}'
            f" while its requester is on {home.channel} {home.target}"
        )
        yield Issue(
            type=_NAME,
            summary=" ".join(summary.split()),
            severity=_MISDELIVERED,
            confidence=0.7,
            evidence=[cite(span, "the child")],
        )


def _results_for_other_sessions(trace: Trace) -> Iterator[Issue]:
    own_sessions = {setting.key for setting in trace.facts.values()}
    for span in trace.spans:
        requester = span.attributes.get("requester")
        if not requester or requester in own_sessions:
            continue
        if _SCHEDULED_SESSION.search(requester):
            continue  # A job has no chat of its own to hear the result in.
        yield Issue(
            type=_NAME,
            summary=f"A result that {requester} asked for was announced to another session",
            severity=Level.FAILURE,
            confidence=0.8,
            evidence=[cite(span, "the announcement")],
        )
