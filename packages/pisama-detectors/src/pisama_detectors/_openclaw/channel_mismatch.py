"""Messages that reach the wrong people, or nobody."""

import re
from collections import Counter
from collections.abc import Iterator

from pisama._model import Issue, Span, SpanKind, SpanStatus, Trace, detector
from pisama._text.evidence import cite
from pisama._text.masking import mask
from pisama_detectors._openclaw._facts import Setting, argument, sessions
from pisama_detectors._openclaw._risks import report

_NAME = "openclaw_channel_mismatch"
_NO_CHANNEL = ("", "webchat", "internal")
"""What OpenClaw writes for whatever came through no messaging service."""
_SECRETS = {"token", "jwt", "auth", "ssn", "card"}
_PASS_ON = r"(?i)\b(?:send|tell|message|notify|post|forward|share|text|dm|ping|remind|let)\b"
_SCHEDULED = r"(?:^|:)(?:cron|hook):"


@detector(
    fix="Name the channel and target in the task, and set session.dmScope to keep chats apart.",
    formats=("openclaw",),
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
        sends = [span for span in spans if _is_send(span)]
        arrived = [span for span in sends if span.status is SpanStatus.OK]
        if sends and sends[-1].error_message:
            fix = "Check the target, and the channel with `openclaw channels status`."
            yield report(_NAME, sends[-1:], "was not delivered", 55, fix)
        if not re.search(_SCHEDULED, home.key) and (strays := list(_strays(home, spans))):
            where = f"{home.channel} {home.target}".strip()
            yield report(_NAME, strays, f"went, unasked, to another place than {where}", 55)
        if home.chat_type in ("group", "channel"):
            arrived += [span for span in spans if span.kind is SpanKind.LLM]
        if leaks := [span for span in arrived if _to_group(home, span) and _holds_secret(span)]:
            yield report(_NAME, leaks, "shows a secret to a group", 75, "Revoke the secret.")
    yield from _announcements(trace)


def _is_send(span: Span) -> bool:
    sends = argument(span, "action") in ("", "send", "reply", "thread-reply")
    return span.name == "message" and span.kind is SpanKind.TOOL and sends


def _bare(target: str) -> str:
    """`telegram:123`, `user:123` and `123` are one target."""
    return re.sub(r":topic:.*", "", target.lower()).rpartition(":")[2].lstrip("@#+")


def _strays(home: Setting, spans: list[Span]) -> Iterator[Span]:
    named: set[str] = set()
    pass_on = False
    for span in spans if home.channel else ():
        if span.kind is SpanKind.USER_INPUT or span is spans[0]:
            prompt = span.input_text + span.output_text if not span.action else ""
            named.update(re.findall(r"\w+", prompt.lower()))
            pass_on = bool(re.search(_PASS_ON, prompt)) or "heartbeat" in prompt.lower()
        elif _is_send(span) and span.status is SpanStatus.OK:
            channel = argument(span, "channel").lower() or home.channel
            target = _bare(argument(span, "target", "to"))
            if target and named.issuperset(re.findall(r"\w+", target)):
                continue
            if channel != home.channel:
                asked = channel in named or (pass_on and home.channel in _NO_CHANNEL)
            else:  # People ask for a recipient by name, and the call holds an id.
                asked = pass_on or not home.target or target in ("", _bare(home.target))
            if not asked:
                yield span


def _to_group(home: Setting, span: Span) -> bool:
    if target := argument(span, "target", "to"):
        if re.search(r"^(?:#|-\d)|(?:group|channel):|@g\.us$", target):
            return True
        if _bare(target) != _bare(home.target):
            return False
    channel = argument(span, "channel").lower() or home.channel
    return home.chat_type != "direct" if home.chat_type else channel in ("slack", "discord")


def _holds_secret(span: Span) -> bool:
    text = argument(span, "message") if span.action else span.output_text
    found: Counter[str] = Counter()
    mask(text, found)
    return bool(found.keys() & _SECRETS or re.search(r"(?i)password(?: is|:) \S{0,40}\d", text))


def _announcements(trace: Trace) -> Iterator[Issue]:
    spans = {span.span_id: span for span in trace.spans}
    for child in (agent for agent in trace.agents if agent.parent_id):
        own, home = trace.facts[child.agent_id], trace.facts[child.parent_id]
        span = spans.get(child.result_id or child.spawn_id or "")
        channel = own.channel or (span.attributes.get("channel", "") if span else "")
        moved = channel != home.channel or _bare(own.target or home.target) != _bare(home.target)
        if moved and channel not in _NO_CHANNEL and home.channel not in _NO_CHANNEL:
            summary = (
                f'The result of "{child.label}" is addressed to {channel} {own.target}'
                f" while its requester is on {home.channel} {home.target}"
            )
            evidence = [cite(span, "the child")]
            yield Issue(_NAME, " ".join(summary.split()), 55, 0.7, evidence, None)
    keys = {"", *(setting.key for setting in trace.facts.values())}
    for span in trace.spans:
        requester = span.attributes.get("requester") or ""
        if requester not in keys and not re.search(_SCHEDULED, requester):
            summary = f"A result that {requester} asked for was announced to another session"
            yield Issue(_NAME, summary, 60, 0.8, [cite(span, "the announcement")], None)
