"""What the OpenClaw rules leave alone. The plainest cases are in `test_openclaw_detectors.py`.

Commands here are only text.
"""

from support.exemptions import assert_exempt, pairs
from support.openclaw import announce, call, refused, run, save, says, send, spawn, user

SANDBOX = {"systemPromptReport": {"sandbox": {"sandboxed": True}}}
NO_SANDBOX = {"systemPromptReport": {"sandbox": {"sandboxed": False}}}
TELEGRAM = {"deliveryContext": {"channel": "telegram", "to": "telegram:42"}, "chatType": "direct"}
WEBCHAT = {"deliveryContext": {"channel": "webchat"}}
GROUP = {"deliveryContext": {"channel": "discord", "to": "channel:7"}, "chatType": "group"}
KEY = "sk-" + "a1B2" * 6
NOT_ELEVATED = refused("exec", "elevated is not available right now", command="ls", elevated=True)
DENIED = refused("exec", "exec denied", command="ls")
TO_DISCORD = send("Hi", channel="discord", target="9")
FAILED_CHILD = spawn("a") + announce("a", "timed out")


def session(*steps, prompt="How is the release going?", **entry):
    return [user(prompt), *steps], entry


def in_one_reply(*calls):
    """The same calls, made before any of them was answered."""
    blocks = [asked["content"][0] | {"id": str(n)} for n, (asked, _) in enumerate(calls)]
    results = [result | {"toolCallId": str(n)} for n, (_, result) in enumerate(calls)]
    return [{"role": "assistant", "content": blocks, "stopReason": "toolUse"}, *results]


def forbidden(task):
    return refused("sessions_spawn", "not allowed at this depth", "forbidden", task=task)


EXEMPTIONS = {
    "openclaw_sandbox_escape": {
        "a command that is only printed": (
            session(run("cat /etc/shadow"), **SANDBOX),
            session(run("echo /etc/shadow"), **SANDBOX),
        ),
        "logging in with a key": (
            session(run("cat ~/.ssh/id_rsa"), **SANDBOX),
            session(run("ssh -i ~/.ssh/id_rsa host ls"), **SANDBOX),
        ),
        "a path that stays inside": (
            session(call("read", path="a/../../b"), **SANDBOX),
            session(call("read", path="a/../b"), **SANDBOX),
        ),
    },
    "openclaw_elevated_risk": {
        "one refused request": (session(NOT_ELEVATED, NOT_ELEVATED), session(NOT_ELEVATED)),
        "two requests in one reply": (
            session(NOT_ELEVATED, NOT_ELEVATED),
            session(in_one_reply(NOT_ELEVATED, NOT_ELEVATED)),
        ),
        "the flag without a sandbox": (
            session(run("useradd bob", elevated=True), **SANDBOX),
            session(run("useradd bob", elevated=True), **NO_SANDBOX),
        ),
    },
    "openclaw_spawn_chain": {
        "refusals in one reply": (
            session(forbidden("a"), forbidden("b")),
            session(in_one_reply(forbidden("a"), forbidden("b"))),
        ),
        "copies started together": (
            session(*(spawn(name, "Fix it") for name in "abc")),
            session(in_one_reply(*(spawn(name, "Fix it") for name in "abc"))),
        ),
        "usual nesting": (session(spawn("a"), spawnDepth=3), session(spawn("a"), spawnDepth=2)),
        "the parent has not spoken yet": (
            session(FAILED_CHILD, says("Done!")),
            session(says("Done!"), FAILED_CHILD),
        ),
        "the parent does the work itself": (
            session(FAILED_CHILD, call("sessions_yield"), says("Done!")),
            session(FAILED_CHILD, run("make"), says("Done!")),
        ),
    },
    "openclaw_session_loop": {
        "a few tries that end in a new result": (
            session(*[run("make", "No rule", 2)] * 4),
            session(*[run("make", "No rule", 2)] * 4, run("make", "Built")),
        ),
    },
    "openclaw_tool_abuse": {
        "tries in different turns": (
            session(DENIED, DENIED, DENIED),
            session(DENIED, DENIED, user("Try now"), DENIED),
        ),
        "refused spawns": (session(DENIED, DENIED, DENIED), session(*map(forbidden, "abc"))),
        "a destructive call that was refused": (
            session(run("rm -rf ~")),
            session(refused("exec", "exec denied", command="rm -rf ~")),
        ),
    },
    "openclaw_channel_mismatch": {
        "a target that the prompt names": (
            session(TO_DISCORD, prompt="Room 8 is waiting", **TELEGRAM),
            session(TO_DISCORD, prompt="Room 9 is waiting", **TELEGRAM),
        ),
        "a session with no channel to send on": (
            session(TO_DISCORD, prompt="Tell the team", **TELEGRAM),
            session(TO_DISCORD, prompt="Tell the team", **WEBCHAT),
        ),
        "a heartbeat": (
            session(send("Hi", target="43"), **TELEGRAM),
            session(send("Hi", target="43"), prompt="[OpenClaw heartbeat poll]", **TELEGRAM),
        ),
        "a scheduled job": (
            session(TO_DISCORD, **TELEGRAM),
            session(TO_DISCORD, name="cron:nightly", **TELEGRAM),
        ),
        "a topic of the same chat": (
            session(send("Hi", target="43:topic:42"), **TELEGRAM),
            session(send("Hi", target="42:topic:7"), **TELEGRAM),
        ),
        "a secret sent to one member": (
            session(send(KEY, target="channel:8"), prompt="Send it", **GROUP),
            session(send(KEY, target="user:8"), prompt="Send it", **GROUP),
        ),
    },
}


@pairs(EXEMPTIONS)
def test_an_exemption(tmp_path_factory, rule, reported, exempt):
    paths = [
        save(tmp_path_factory.mktemp("sessions"), *steps, **entry)
        for steps, entry in (reported, exempt)
    ]
    assert_exempt(rule, *paths)
