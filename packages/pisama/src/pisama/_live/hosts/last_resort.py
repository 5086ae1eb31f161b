"""The reply when a payload cannot be read, or the guard fails on it."""

import re

from pisama._live.decision import Decision
from pisama._live.hosts.adapter import Adapter, Reply
from pisama._live.policy_file import load_policy
from pisama._live.review import UNCHECKED
from pisama._live.unjudged import keeps_data, may_destroy
from pisama._text.evidence import excerpt

_FIELD = re.compile(r'"(hook_event_name|cwd)"\s*:\s*"([^"\\]*)"')
_ENDS_A_LINE = re.compile(r'\\[nr]|\\?"')


def unchecked_reply(host: type[Adapter], text: str, error: Exception) -> Reply:
    """Goes by the payload's words alone."""
    adapter = host(dict(reversed(_FIELD.findall(text))))
    cause = excerpt(f"{type(error).__name__}: {error}", 300)
    reply: Reply = {"systemMessage": f"Pisama: A step was not checked ({cause})."}
    if adapter.hook == adapter.before_call and _must_refuse(adapter, text):
        reason = f"Pisama: {UNCHECKED.format('the hook failed')}"
        reply |= adapter.reply(Decision("refuse", reason))
    return reply


def _must_refuse(adapter: Adapter, text: str) -> bool:
    lines = _ENDS_A_LINE.sub("\n", text).replace("\\t", " ")
    is_suspect = may_destroy(adapter.shell, {}, lines)
    try:
        config = load_policy(adapter.project()).config()
    except Exception:  # The policy is what failed.
        return is_suspect
    return config.enable_blocking and (not config.fail_open or (is_suspect and keeps_data(config)))
