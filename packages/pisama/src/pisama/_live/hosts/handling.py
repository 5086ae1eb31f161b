"""One hook event, from the host's payload to the reply. No fault lets a loss through."""

import json
from importlib import import_module
from typing import TYPE_CHECKING, Any
from zlib import crc32

from pisama._live.decision import Decision, GuardEvent
from pisama._live.hosts import ON_PATH, USER
from pisama._live.hosts.adapter import Adapter, Reply
from pisama._live.journal import Journal
from pisama._live.journal_file import WAS_DAMAGED
from pisama._live.journal_folder import session_journal
from pisama._live.policy_file import Policy, load_policy
from pisama._model import Moment, Span

if TYPE_CHECKING:
    from pisama._live.guard import Guard

_STOPS = ("refuse", "ask", "send_back")
# In the journal's notes. The texts are kept as numbers, which masking leaves alone.
_SEEN, _TOLD, _ENDED = "events_seen", "notices_told", "run_ended"
_MOST_NOTED = 40
_STOP_NOW = "Each further call will be refused. Tell the user what is done and what is not."
_ALONE = "Each call is judged alone, so loops and false claims go unseen."
_FROM_PATH = (
    "This project's hooks name an environment that is not here, so the guard runs from your PATH."
)


def answer(host: str, scope: str, data: bytes) -> str:
    """The JSON to print for what the hook of this host and scope read on its standard input."""
    adapter: type[Adapter] = import_module(f"{__package__}.{host.replace('-', '_')}").ADAPTER
    text = data.decode("utf-8-sig", errors="replace")
    try:
        payload = json.loads(text, strict=False)
        if not isinstance(payload, dict):
            raise ValueError("the payload is not a JSON object")
        reply = _Handling(adapter(payload), host, scope, crc32(data)).reply()
    except Exception as error:
        from pisama._live.hosts.last_resort import unchecked_reply

        reply = unchecked_reply(adapter, text, error)
    return json.dumps(reply)


class _Handling:
    def __init__(self, adapter: Adapter, host: str, scope: str, checksum: int) -> None:
        self._adapter, self._host, self._scope, self._checksum = adapter, host, scope, checksum
        self._is_before_call = adapter.hook == adapter.before_call
        self._can_tell = self._is_before_call or adapter.hook == adapter.prompt
        """Every host shows the user what these two events say."""
        self._notices: list[str] = []
        self._folder = adapter.project()
        self._judged: Span | None = None

    def reply(self) -> Reply:
        decision = self._decide()
        reply = self._adapter.reply(decision)
        if self._adapter.is_repeat:
            return reply if decision.verdict in _STOPS else {}
        if lines := [*self._for_the_user(decision), *map(_as_ours, self._notices)]:
            reply["systemMessage"] = "\n".join(lines)
        return reply

    def _decide(self) -> Decision:
        decision, policy = None, load_policy(self._folder)
        try:
            with session_journal(self._host, self._adapter.session_id, policy.options) as journal:
                decision = self._judge(journal, policy)
        except OSError as error:
            if self._can_tell:
                self._notices.append(f"The session's journal could not be used ({error}). {_ALONE}")
        except Exception as error:
            if not self._is_before_call:
                raise
            self._notices.append(f"The guard failed on the session's journal ({error!r}). {_ALONE}")
        if decision is None and self._is_before_call:
            return self._judge(Journal(), policy)
        return decision or Decision()

    def _judge(self, journal: Journal, policy: Policy) -> Decision:
        adapter = self._adapter
        adapter.is_repeat = self._other_scope_had_it(journal)
        if adapter.is_repeat and not self._is_before_call:
            return Decision()
        if adapter.hook == adapter.prompt:
            journal.notes.pop(_ENDED, None)
        turn_id = adapter.turn_id()
        ended_turn, reason = journal.notes.get(_ENDED, (None, ""))
        if self._is_before_call and ended_turn == _number(turn_id):
            return Decision("refuse", reason)

        if (began_in := adapter.remembered_project(journal)) != self._folder:
            self._folder, policy = began_in, load_policy(began_in)
        if not (events := [event for event in adapter.events(journal) if event.spans]):
            return Decision()
        if journal.notes.pop(WAS_DAMAGED, False):
            self._notices.append("The session's journal was damaged, and has been started afresh.")
            events.insert(0, GuardEvent.history_lost())
        guard, decision = self._guard(policy), Decision()
        for event in events:
            event.session_id, event.turn_id = adapter.session_id, turn_id
            event.project, event.is_allowed = self._folder, self._is_allowed
            decision = _graver(decision, self._decide_one(guard, event, journal))
            if decision.verdict in _STOPS:
                break
        if decision.ends_run and not adapter.can_end_run:
            decision.message = f"{decision.message} {_STOP_NOW}"
            journal.notes[_ENDED] = _number(turn_id), decision.message

        notices = [*policy.notices, *([_FROM_PATH] if self._scope == ON_PATH else [])]
        if decision.fault:
            notices.append(f"A step was not checked in full, as {decision.fault}.")
        if notices and not adapter.is_repeat and (self._can_tell or decision.fault):
            self._notices += [each for each in notices if _is_new(each, journal)]
        return decision

    def _guard(self, policy: Policy) -> "Guard":
        from pisama._live.guard import Guard

        config = policy.config()
        config.ask_permission &= self._adapter.can_ask()
        return Guard(config, load_on_use=True)

    def _decide_one(self, guard: "Guard", event: GuardEvent, journal: Journal) -> Decision:
        decision = guard.decide(event, journal)
        if event.moment is not Moment.AFTER_CALL:
            self._judged = event.spans[0]
        return decision

    def _other_scope_had_it(self, journal: Journal) -> bool:
        """With hooks for the user and for the project, the host sends each event to both."""
        seen = journal.notes.setdefault(_SEEN, [])
        own = self._checksum * 2 + (self._scope == USER)
        if own ^ 1 in seen:
            seen.remove(own ^ 1)
            return True
        _note(own, seen)
        return False

    def _is_allowed(self, call: Span) -> bool:
        from pisama._live.record import take_allowance

        return take_allowance(call, session_id=self._adapter.session_id, folder=self._folder)

    def _for_the_user(self, decision: Decision) -> list[str]:
        if decision.verdict not in _STOPS or self._judged is None:
            return [decision.message] if decision.message else []
        from pisama._live.record import how_to_allow, note_decision

        entry = note_decision(
            decision,
            self._judged,
            host=self._host,
            session_id=self._adapter.session_id,
            folder=self._folder,
        )
        if decision.ends_run:
            return [decision.message or ""]
        # The host itself shows the reason for a refusal, a question or a turn sent back.
        is_refusal = decision.verdict == "refuse"
        return [f"Pisama: {how_to_allow(entry)}"] if entry and is_refusal else []


def _graver(earlier: Decision, later: Decision) -> Decision:
    kept = later if later.message or not earlier.message else earlier
    kept.fault = later.fault or earlier.fault
    return kept


def _is_new(notice: str, journal: Journal) -> bool:
    """The user hears each notice once a session."""
    told = journal.notes.setdefault(_TOLD, [])
    if _number(notice) in told:
        return False
    _note(_number(notice), told)
    return True


def _note(number: int, noted: list[Any]) -> None:
    noted.append(number)
    del noted[:-_MOST_NOTED]


def _number(text: str | None) -> int:
    return crc32((text or "").encode(errors="replace"))


def _as_ours(notice: str) -> str:
    from pisama._text.evidence import excerpt

    return f"Pisama: {excerpt(notice, 1_000)}"
