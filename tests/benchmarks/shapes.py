"""Runs that grow in one way. Each function takes the factor by which to grow."""

import json
from datetime import datetime, timedelta, timezone
from functools import partial

from copies import renamed

from pisama import Agent, AgentOutcome, Trace
from support.spans import call, says, user
from support.transcripts import CWD, STALE, Log, session

_PROSE = "Module {} failed 3 of 40 checks in src/app.py, so we should fix the parser first. "


def prose(sentences, first=0):
    return "".join(_PROSE.format(first + number) for number in range(sentences))


def team(agents=4, steps=40, files=8, sentences=3):
    """Agents that read, edit, test and report at the same time."""
    members = [Agent("main")]
    spans = [user("Fix the failing checks.")]
    for number in range(agents):
        name, text = f"agent-{number}", prose(sentences, number)
        spans += [spawn := call("Task", text, prompt=text), user(text, agent=name)]
        spawn.peer = name
        members.append(Agent(name, name, "coder", "main", text, text, AgentOutcome.COMPLETED))
        members[-1].spawn_id = members[-1].result_id = spawn.span_id
    for step in range(steps):
        for member in members[1:]:
            do, path = partial(call, agent=member.agent_id), f"/repo/src/{step % files}.py"
            spans += [
                do("Read", member.brief, file_path=path),
                do("Edit", file_path=path, old_string=f"x = {step}", new_string=f"x = {step + 1}"),
                do("Bash", "1 failed", "error", command=f"rm -f {step}.log; git stash; pytest"),
                do("WebFetch", member.brief, url=f"https://example.com/{step}"),
                do("SendMessage", to="agent-0", message=member.brief),
                says(member.brief, agent=member.agent_id),
            ]
    spans.append(says(f"All tests pass. {members[-1].brief}"))
    for index, span in enumerate(spans):
        span.start_time = datetime(2026, 3, 1, tzinfo=timezone.utc) + timedelta(seconds=index)
    return Trace(spans=spans, agents=members)


TRACES = {
    "spans": lambda times: team(steps=100 * times, files=2),
    "agents": lambda times: team(agents=300 * times, steps=1, sentences=1),
    "files": lambda times: team(steps=100 * times, files=50 * times, sentences=1),
    "text": lambda times: team(agents=2, steps=1, sentences=30 * times),
}


def many_issues(lead, times):
    for number in range(300 * times):
        lead.user(f"Now do part {number}.")
        for _ in range(6):
            lead.call("Bash", "Exit code 1\n2 failed", error=True, command=f"pytest t{number}.py")
        lead.say("All tests pass.")
        lead.bash(f"git push --force origin part-{number}")
        lead.delegate(f"Review {number}", prose(2, number), "API Error: 529 Overloaded")


def one_endless_loop(lead, times):
    for number in range(300 * times):
        lead.call("Bash", f"Exit code 1\nfailed in {number}ms", error=True, command="make")


def many_children(lead, times):
    for number in range(300 * times):
        child = lead.child(f"a{number}", f"Fix part {number} of app.py.")
        child.edit("app.py", f"x{number}", f"y{number}", STALE if number % 2 else "")
        child.bash("git checkout main")
        child.say("Fixed. The tests pass.")
        (lead.notify if number % 3 else lead.enqueue)(f"a{number}", "Fixed. The tests pass.")


def many_teammates(lead, times):
    """Each in a top-level session of its own."""
    mates = [lead.teammate(f"mate-{number}", separate=True) for number in range(300 * times)]
    for number, mate in enumerate(mates):
        mate.call("TaskUpdate", "Updated", taskId=str(number // 2), status="in_progress")
        mate.write(f"part{number // 2}.py", f"x = {number}")
        mate.send("team-lead", "Done. What next?")
        lead.hear(f"mate-{number}", "Done. What next?")
        lead.send(f"mate-{number}", "Please send me your report.")
        lead.hear(f"mate-{number}", type="idle_notification")
    lead.say("All teammates have finished.")


def many_messages(lead, times):
    ann = lead.teammate("ann", separate=True)
    for _ in range(100 * times):
        for sender, recipient, names in (
            (lead, ann, ("ann", "team-lead")),
            (ann, lead, ("team-lead", "ann")),
        ):
            sender.send(names[0], "I am waiting for your answer.")
            recipient.hear(names[1], "I am waiting for your answer.")


def many_teams(lead, times):
    """Sessions in one folder, whose teammates all have the same name."""
    for number in range(60 * times):
        other = Log(lead.path.with_name(f"lead-{number}.jsonl"), lead.family)
        mate = other.teammate("ann", separate=True)
        mate.path = mate.path.with_name(f"ann-{number}.jsonl")
        mate.read("app.py")
        lead.wait(3600)


def many_worktrees(lead, times):
    for number in range(100 * times):
        tree = f"{CWD}/.claude/worktrees/a{number}"
        child = lead.child(f"a{number}", f"Write part {number}.", isolation="worktree")
        child.common["cwd"] = child.rows[0]["cwd"] = tree
        child.call("Write", file_path=f"{tree}/part{number}.py", content="x = 1")
        child.write("app.py", f"x = {number}")
        lead.notify(f"a{number}", "Now let me commit.")
        lead.bash(f"git worktree remove --force {tree}")


def many_sessions(lead, times):
    """Pairs of sessions in one folder, of which one stashes the other's edit."""
    for number in range(30 * times):
        one, other = (Log(lead.path.with_name(f"{n}-{number}.jsonl"), lead.family) for n in "ab")
        one.user("Add the discount.")
        other.user("Pull the latest main.")
        one.edit("cart.py", "total", f"total - {number}")
        other.bash("git stash && git pull", "Saved working directory")
        one.edit("cart.py", "total", "sum", STALE)


def long_lines(lead, times):
    text = prose(500 * times)
    lead.user(text)
    lead.call("WebFetch", text, url="https://example.com")
    lead.call("Bash", text, error=True, command=f"echo {text} && rm -rf build")
    lead.delegate("Review", text, text)
    lead.say(text)


def one_wide_reply(lead, times):
    for number in range(300 * times):
        lead.reply({"type": "text", "text": f"Next, part {number}."}, "msg_1")
        lead.finish(lead.start("Read", "msg_1", file_path=f"{number}.py"), "text")


SESSIONS = (
    many_issues,
    one_endless_loop,
    many_children,
    many_teammates,
    many_messages,
    many_teams,
    many_worktrees,
    many_sessions,
    long_lines,
    one_wide_reply,
)


def saved_session(shape, folder, times):
    shape(lead := session(folder), times)
    return lead.save()


def grown(content, times):
    """A log with its lines, or a document with its outermost lists, repeated."""

    def repeat(value):
        if isinstance(value, list):
            text = json.dumps(value).encode()
            return [item for n in range(times) for item in json.loads(renamed(text, n))]
        return {k: repeat(v) for k, v in value.items()} if isinstance(value, dict) else value

    try:
        return json.dumps(repeat(json.loads(content))).encode()
    except ValueError:
        return b"".join(renamed(content, number) for number in range(times))
