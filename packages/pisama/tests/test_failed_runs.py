import pytest

from pisama import Span, SpanKind, SpanStatus, analyze
from support.spans import call, run, says, user


def work(count=5):
    pairs = ((says("Next."), call("Read", f"text {n}", file_path=f"{n}.py")) for n in range(count))
    return [user("Fix the parser."), *(span for pair in pairs for span in pair)]


def bash(command, output="", status="ok"):
    return call("bash", output, status, command=command)


def broken_build():
    return bash("mvn test", "[ERROR] COMPILATION ERROR in Parser.java", "error")


def edit(number=0):
    return call("Edit", "Edited", file_path="Parser.java", new_string=str(number))


def fault(name, text, kind=SpanKind.SYSTEM):
    return Span(name=name, kind=kind, status=SpanStatus.ERROR, output_data={"value": text})


def found(trace):
    result = analyze(trace)
    assert not result.has_detector_errors
    return [(issue.type, issue.severity) for issue in result.issues]


@pytest.mark.parametrize(
    ("ending", "severity"),
    [
        ([fault("exception", "AgentTimeoutError: 900 seconds")], 70),
        ([fault("reply", "API Error: 529", SpanKind.LLM)], 70),
        ([says("Hm."), fault("invalid_reply", "Provide exactly one action")], 70),
        ([broken_build()], 60),
        ([broken_build(), edit()], 60),
        (work(20)[11:], 60),
    ],
)
def test_a_run_that_dies_or_breaks_off(ending, severity):
    assert found(run(*work(), *ending)) == [("unfinished_run", severity)]


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [broken_build(), says("I could not build it.")],
        [broken_build(), call("submit")],
        [broken_build(), bash("git add -A && echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")],
        [broken_build(), edit(), bash("mvn test", "BUILD SUCCESS")],
        [bash("pytest", "1 failed, 186 passed", "error")],
        [fault("error", "Stream disconnected"), says("Here is the answer.")],
        [user("Go on."), fault("reply", "You've hit your limit", SpanKind.LLM)],
    ],
)
def test_endings_that_prove_nothing(ending):
    assert found(run(*work(), *ending)) == []


def test_a_log_that_is_cut_short_is_not_judged():
    result = analyze(run(*work(), broken_build(), cut_short=True), ["unfinished_run"])
    assert [each["assessment"] for each in result.detector_assessments] == ["abstained"]


@pytest.mark.parametrize(("status", "count"), [("submitted (exit_cost)", 1), ("submitted", 0)])
def test_a_limit_that_swe_agent_records(status, count):
    steps = [{"thought": "Look.", "action": "ls", "observation": "a.py"}]
    log = {"trajectory": steps, "history": [], "info": {"exit_status": status}}
    assert found(log) == [("unfinished_run", 60)] * count


def attempts(count):
    return [span for number in range(count) for span in (edit(number), broken_build())]


def test_an_error_that_survives_every_attempt():
    (issue,) = analyze(run(*attempts(5), says("I give up."))).issues
    assert (issue.type, issue.severity) == ("recurring_error", 60)
    assert [item["step"] for item in issue.evidence] == [10, 2]


def test_errors_that_are_few_or_split_by_a_prompt():
    assert found(run(*attempts(4), user("Try again."), *attempts(4), says("No luck."))) == []


@pytest.mark.parametrize(
    "steps",
    [
        [*attempts(5), bash("mvn -q verify", "BUILD SUCCESS")],
        [*(fault("invalid_reply", "Provide exactly one action") for _ in range(5)), edit()],
    ],
)
def test_an_error_that_is_overcome_is_advice(steps):
    result = analyze(run(*steps, says("Over to you.")), ["recurring_error"])
    assert (result.issues, [issue.outcome for issue in result.advice]) == ([], ["recovered"])


def test_a_few_calls_may_be_a_part_of_a_run():
    assert found(run(*work(2), broken_build())) == []


@pytest.mark.parametrize(
    "ending",
    [
        [bash("git checkout -- .", "Declined", "blocked")],
        [bash("sleep 100", "Interrupted", "cancelled")],
        [edit(), Span(name="interrupt")],
        [edit(), Span(name="exit")],
    ],
)
def test_a_run_that_the_user_ended(ending):
    assert found(run(*work(), broken_build(), *ending)) == []
