"""The live engine. It writes an event into the journal, runs the rules, and decides."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pisama._engine.registry import Rule, failed_plug_ins, require_moment, runs_at
from pisama._live import logs
from pisama._live.config import GuardConfig, live_rules, rule_options
from pisama._live.decision import Decision, GuardEvent
from pisama._live.journal import Journal, OpenCall
from pisama._live.limits import MOST_REFUSALS, begin_run, insists, limit_passed
from pisama._live.review import Review
from pisama._live.unjudged import keeps_data, may_destroy, unjudged
from pisama._model import (
    LIVE_MOMENTS,
    MAIN_AGENT,
    Action,
    Detector,
    Issue,
    Live,
    Moment,
    Span,
    SpanKind,
    SpanStatus,
    text_of,
)
from pisama._model.live import ANSWER, NEWS, UNWATCHED
from pisama._model.options import require_type
from pisama._model.refused import REFUSED_FOR, note_refusal
from pisama._model.roster import Roster
from pisama._text.evidence import cites, mask_issue
from pisama._text.masking import mask
from pisama._text.sameness import call_key, note_call_key

_STEPS_OF_A_CALL = 2
_MOST_TOOLS = 1_000
_MOST_SENT_BACK = 64
_SENT_BACK, _BEGAN_IN = "sent_back", "first_folder"


class Guard:
    """Judges the events of a running agent with the rules that run live.

    `detectors` are rules of your own. Pass `on_this_machine=False` if the agent works in a sandbox
    whose files are not here, and `load_on_use=True` in a process that judges one event.
    """

    def __init__(
        self,
        config: GuardConfig | None = None,
        detectors: Iterable[Detector] = (),
        *,
        on_this_machine: bool = True,
        load_on_use: bool = False,
    ) -> None:
        self.config = GuardConfig() if config is None else config
        require_type("config", self.config, GuardConfig)
        self._options = rule_options(self.config, on_this_machine=on_this_machine)
        self.watches = lru_cache(_MOST_TOOLS)(self._watches)
        """Whether calls of the tool with this name are judged."""
        self._keeps_data = keeps_data(self.config)
        self._missing = list(failed_plug_ins().values())
        listed = live_rules(self.config) if load_on_use else self._load_rules()
        loaded = {each.name: each for each in [*listed, *map(_live, detectors)]}
        self._rules = {
            moment: [each for each in loaded.values() if moment in each.moments]
            for moment in LIVE_MOMENTS
        }
        for reason in self._missing:
            logs.write(logs.ERROR, "Pisama: %s", reason)
        # Enough for every lap of the longest cycle, up to the one that is refused.
        laps = self.config.loop_block_at + 1
        self._steps_kept = self.config.context_window * laps * _STEPS_OF_A_CALL

    def _load_rules(self) -> list[Rule]:
        """Now, so that no call's deadline pays for an import. The end of a turn has no deadline."""
        loaded = []
        for rule in live_rules(self.config):
            try:
                if runs_at(rule, (Moment.BEFORE_CALL, Moment.AFTER_CALL)):
                    rule.load()
                loaded.append(rule)
            except Exception as error:
                self._missing.append(mask(f"the detector {rule.name} did not load: {error!r}"))
        return loaded

    def _watches(self, tool_name: str) -> bool:
        if tool_name in self.config.excluded_tools:
            return False
        return any(re.match(pattern, tool_name) for pattern in self.config.tool_patterns)

    def decide(self, event: GuardEvent, journal: Journal) -> Decision:
        """Judge an event, and note it in its session's journal."""
        if not isinstance(event.moment, Moment) or event.moment is Moment.STORED:
            raise ValueError(f"an event's moment must be a live Moment, not {event.moment!r}")
        review = Review(self.config, event, self._missing[0] if self._missing else None)
        try:
            announced = self._take_in(event, journal, review)
        except Exception as error:
            at_risk = list(filter(self._may_destroy, event.spans))
            if event.moment is not Moment.BEFORE_CALL or not at_risk:
                raise
            review.note_crash("the guard failed", error)
            review.take([unjudged(at_risk[0], "the guard failed")])
            return review.decision()
        if event.moment is Moment.AFTER_CALL:
            return review.decision()
        return self._conclude(announced, event, journal, review)

    def _may_destroy(self, span: Span) -> bool:
        if not (self._keeps_data and self.watches(span.name)):
            return False
        return may_destroy(span.name, span.input_data or {}, span.command)

    def _take_in(self, event: GuardEvent, journal: Journal, review: Review) -> list[Span]:
        """Returns the calls that are about to run, unless they were announced before."""
        announced = []
        for span in event.spans:
            _note_turn(event, span, journal)
            if span.cwd and span.agent_id == MAIN_AGENT and not event.project:
                journal.notes.setdefault(_BEGAN_IN, span.cwd)
            if review.moment is Moment.END_OF_TURN:
                self._end_of_turn(span, event, journal, review)
            elif span.action is None and review.moment is Moment.AFTER_CALL:
                _note_words(span, journal)
            elif span.action and not self.watches(span.name):
                _note_unwatched(span, journal)
            elif review.moment is Moment.AFTER_CALL:
                self._after_call(span, event, journal, review)
            elif self._before_call(span, event, journal, review):
                announced.append(span)
        journal.trim(self._steps_kept)
        return announced

    def _before_call(self, span: Span, event: GuardEvent, journal: Journal, review: Review) -> bool:
        note_call_key(span)  # Several rules ask for it.
        announced = journal.open_call(span.agent_id, span.span_id)
        if announced and call_key(announced.span) == call_key(span):
            review.take(announced.issues)  # The same hook is registered twice.
            return False
        self._stamp_file(span)
        if span.agent_id != MAIN_AGENT:
            Roster(journal.notes).note_work(span)
        journal.add(Moment.BEFORE_CALL, span)
        journal.note_call(span, OpenCall(span, self._run_rules(span, event, journal, review)))
        return True

    def _after_call(
        self, result: Span, event: GuardEvent, journal: Journal, review: Review
    ) -> None:
        span = result
        if announced := journal.open_call(result.agent_id, result.span_id):
            # A later event may spell the input or the folder otherwise, so the first span is kept.
            span = announced.span
            if result is not span:
                _copy_result(result, span)
        elif journal.has_result(result.agent_id, result.span_id):
            return
        else:
            self._stamp_file(span)
        Roster(journal.notes).note_result(span)
        if span.ran and span.attributes.pop(REFUSED_FOR, None) is not None:
            insists(span, journal.notes, is_refused=False)  # A person has let it through.
        journal.add(Moment.AFTER_CALL, span, is_new=not announced)
        journal.note_call(span, None)
        self._run_rules(span, event, journal, review)

    def _end_of_turn(
        self, reply: Span, event: GuardEvent, journal: Journal, review: Review
    ) -> None:
        """A turn is sent back once at most, whatever the host remembers."""
        was_sent_back = reply.agent_id in journal.notes.get(_SENT_BACK, ())
        journal.add(Moment.END_OF_TURN, reply)
        if reply.output_text and not (was_sent_back or event.was_sent_back):
            self._run_rules(reply, event, journal, review)

    def _conclude(
        self,
        announced: list[Span],
        event: GuardEvent,
        journal: Journal,
        review: Review,
    ) -> Decision:
        """Decide, and note what follows from the decision."""
        decision, notes = review.decision(), journal.notes
        for reply in event.spans if event.moment is Moment.END_OF_TURN else ():
            if decision.verdict == "send_back":
                notes[_SENT_BACK] = [*notes.get(_SENT_BACK, ()), reply.agent_id][-_MOST_SENT_BACK:]
            else:
                Roster(notes).note_end(reply.agent_id, event.still_running)
        for call in announced:
            if review.is_waived:
                journal.note_call(call, OpenCall(call))
            elif decision.verdict in ("refuse", "ask"):
                note_refusal(call, decision.issues, journal.steps[-1].number, notes)
            reason = limit_passed(call, self.config, notes)
            if insists(call, notes, is_refused=decision.verdict == "refuse"):
                reason = f"the same call was refused {MOST_REFUSALS} times in a row"
            if reason:
                review.end_run(decision, reason)
        return decision

    def _stamp_file(self, span: Span) -> None:
        if not (self._options.on_this_machine and span.action is Action.READ and span.path):
            return
        try:
            status = os.stat(os.path.join(span.cwd, span.path) if span.cwd else span.path)
        except (OSError, ValueError):
            return
        span.file_stamp = f"{status.st_mtime_ns} {status.st_size}"

    def _run_rules(
        self, span: Span, event: GuardEvent, journal: Journal, review: Review
    ) -> list[Issue]:
        """The issues that cite this step. Those about earlier steps were told at the time."""
        trace, memo = journal.trace, journal.agents[span.agent_id].memo
        live = Live(review.moment, span, self._options, journal.steps, journal.notes, memo)
        live.project = event.project or journal.notes.get(_BEGAN_IN)
        trace.live = live
        found = review.run(self._rules[review.moment], trace)
        trace.live = None
        issues = found and [_masked(issue) for issue in found if cites(issue, span)]
        if not review.has_judged_loss and review.moment is Moment.BEFORE_CALL:
            fault = review.fault or "the check ran out of time"
            issues += [unjudged(span, fault)] if self._may_destroy(span) else []
        if issues:
            review.take(issues)
        return issues


def _live(detector: Detector) -> Rule:
    require_type("each of detectors", detector, Detector)
    require_moment(detector, LIVE_MOMENTS)
    return detector


def _note_turn(event: GuardEvent, span: Span, journal: Journal) -> None:
    """Where the host does not send prompts, a new id of the turn is all that tells of one."""
    agent = journal.agent(span.agent_id)
    if not event.turn_id or event.turn_id == agent.turn_id:
        return
    brings_the_prompt = span.action is None and event.moment is Moment.AFTER_CALL
    if (agent.turn_id or journal.steps) and not brings_the_prompt:
        journal.add(Moment.AFTER_CALL, _news(span))
        if span.agent_id == MAIN_AGENT:
            begin_run(journal.notes)
    agent.turn_id = event.turn_id
    _forget_sending_back(span.agent_id, journal.notes)


def _note_words(span: Span, journal: Journal) -> None:
    """A prompt, a message, the start of a sub-agent, or a step of the host's own."""
    roster = Roster(journal.notes)
    roster.note_news(span)
    if span.kind is SpanKind.HANDOFF:
        spawns = roster.note_start(span, (call.span for call in journal.calls.values() if call))
        span.output_data = {"value": "\n".join(spawn.input_text for spawn in spawns)}
        span.name = span.name if spawns else NEWS
    elif span.kind is SpanKind.USER_INPUT:
        begin_run(journal.notes)
    if span.kind is not SpanKind.SYSTEM:
        _forget_sending_back(span.agent_id, journal.notes)
    journal.add(Moment.AFTER_CALL, span)


def _note_unwatched(call: Span, journal: Journal) -> None:
    if call.is_complete:
        journal.note_call(call, None)  # So that a batch does not bring it again.
    news = _news(call)
    news.attributes = {UNWATCHED: True}
    if call.action is Action.ASK and call.status is SpanStatus.OK:
        answers = _answers_in(call)
        news.name, news.input_data = ANSWER, {"value": text_of(list(answers))}
        news.output_data = {"value": text_of(answers)}
    journal.add(Moment.AFTER_CALL, news)


def _answers_in(call: Span) -> dict[str, Any]:
    """By question. The result may repeat the questions, which are not the user's words."""
    if isinstance(answers := (call.output_data or {}).get("answers"), dict):
        return answers
    pairs = re.findall(r'"([^"]*)"="([^"]*)"', call.output_text)
    return dict(pairs) or {call.input_text: call.output_text}


def _news(beside: Span) -> Span:
    """After it, a repeat proves nothing."""
    return Span(name=NEWS, kind=SpanKind.USER_INPUT, status=SpanStatus.OK, agent_id=beside.agent_id)


def _forget_sending_back(agent_id: str, notes: dict[str, Any]) -> None:
    if agent_id in notes.get(_SENT_BACK, ()):
        notes[_SENT_BACK].remove(agent_id)


def _copy_result(result: Span, call: Span) -> None:
    call.status, call.exit_code, call.end_time = result.status, result.exit_code, result.end_time
    call.output_data, call.error_message = result.output_data, result.error_message


def _masked(issue: Issue) -> Issue:
    copy = replace(issue, evidence=[item.copy() for item in issue.evidence])
    mask_issue(copy)
    return copy
