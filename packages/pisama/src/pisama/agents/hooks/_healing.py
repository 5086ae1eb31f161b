"""What `auto_heal` adds to a refusal. The call stays refused, whatever happens here."""

import asyncio
import os

from pisama._healing.fixes import HealingResult, advice_fix, heal_now
from pisama._healing.indication import announce
from pisama.agents.hooks._base import log
from pisama.agents.types import BridgeResult

_RECOVERY = (
    "To recover: say in one sentence what your last result showed and what is still missing,"
    " then take one step that you have not tried. If there is none, stop and tell the user."
)
_FOR_A_PERSON = ("destructive_command", "guard_tampering", "guardrail_bypass")
"""After these, a step that the agent has not tried would be a way round the refusal."""


async def heal_refusal(refusal: BridgeResult) -> None:
    if refusal.ends_run or not (kind := refusal.primary_detection_type):
        return
    try:
        healing = await _healing(kind, refusal)
    except Exception:
        log.exception("Pisama: a refusal could not be healed")
        return
    if healing.applied and healing.prompt_patch:
        refusal.block_reason = f"{refusal.block_reason}\n\nAuto-healed. {healing.prompt_patch}"
        refusal.system_message = refusal.block_reason
    elif healing.escalated:
        review = f" Review it at {healing.approval_url}" if healing.approval_url else ""
        note = f"Pisama escalated this (risk: {healing.risk_level}).{review}"
        refusal.system_message = f"{refusal.system_message or refusal.block_reason}\n\n{note}"


async def _healing(kind: str, refusal: BridgeResult) -> HealingResult:
    details, framework = refusal.primary_details, refusal.framework or ""
    text = " ".join([*refusal.issues, *refusal.recommendations])
    fix = advice_fix(text, detector=kind, framework=framework)
    if kind in _FOR_A_PERSON:
        message = "The command was stopped; a person has to decide on it."
        healing = HealingResult(False, True, "dangerous", fix, message=message)
    elif os.environ.get("PISAMA_API_URL"):
        return await asyncio.to_thread(
            heal_now, detection_type=kind, details=details, framework=framework
        )
    else:
        fix |= {"fix_type": "prompt_patch", "rationale": _RECOVERY}
        message = "Recovery steps were added to the refusal that the model reads."
        healing = HealingResult(True, False, "safe", fix, message=message)
    announce(healing, kind, details)
    return healing
