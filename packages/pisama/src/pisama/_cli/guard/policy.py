"""`pisama guard test` and `trust`: the policy that applies in this folder."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pisama._cli.guard.decisions import SCHEMA_VERSION
from pisama._cli.options import Json, stop, warn

if TYPE_CHECKING:
    from pisama._live.decision import Decision
    from pisama._live.policy_file import Policy
    from pisama._live.policy_layers import Loosening

TAKES_A_COMMAND = {"allow_interspersed_args": False}
"""The flags after the command's first word are its own."""
_MEANINGS = {
    "allow": "the guard has nothing to say",
    "advise": "it would run, and the agent would get advice",
    "ask": "you would be asked; in an unattended run it would be refused",
    "refuse": "it would not run",
}


def test(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="A shell line.")],
    as_json: Json = False,
) -> None:
    """Give the verdict on a command here, without running it.

    Exits 0 if it would run, 1 if it would be refused or asked about, and else 2 if a policy file
    has an error.
    """
    import json
    import shlex

    from pisama._live.policy_file import load_policy
    from pisama._text.masking import mask

    line = command[0] if len(command) == 1 else shlex.join(command)
    if not line.strip():
        stop("COMMAND is empty")
    policy = load_policy(".")
    for notice in policy.notices:
        warn(notice, "error" if notice in policy.errors else "note")
    decision = _verdict_on(line, policy)
    if decision.fault:
        warn(f"the command was not judged in full: {decision.fault}")
    reason = decision.message and decision.message.removeprefix("Pisama: ")
    if as_json:
        answer = {
            "schema_version": SCHEMA_VERSION,
            "verdict": decision.verdict,
            "reason": reason,
            "detectors": [issue.type for issue in decision.issues],
            "policy_files": [mask(file.path) for file in policy.files],
            "policy_errors": list(map(mask, policy.errors)),
        }
        print(json.dumps(answer, indent=2))
    else:
        say(f"{decision.verdict}: {_MEANINGS[decision.verdict]}.")
        if reason:
            say(f"  {reason}")
        for file in policy.files:
            say(f"Policy: {file.path}")
    raise typer.Exit(1 if decision.verdict in ("ask", "refuse") else 2 if policy.errors else 0)


def _verdict_on(line: str, policy: "Policy") -> "Decision":
    from pisama import Moment
    from pisama._live.hosts.payloads import call_span
    from pisama.guard import Guard, GuardEvent, Journal

    config = policy.config()
    config.log_detections = False  # It is printed instead.
    call = call_span({"tool_name": "Bash", "tool_input": {"command": line}, "cwd": os.getcwd()})
    return Guard(config).decide(GuardEvent(Moment.BEFORE_CALL, [call]), Journal())


def trust(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask in a terminal.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Let this project's pisama.toml, as it is now, loosen your policy."""
    from pisama._cli.options import output_errors
    from pisama._live.policy_file import load_policy
    from pisama._live.trust import grant_trust, revoke_trust
    from pisama._places import POLICY_NAME, project_root

    project = project_root(".")
    if revoke:
        with output_errors():
            had_trust = revoke_trust(project)
        say(f"{project} {'is no longer' if had_trust else 'was not'} trusted.")
        return
    files = [file for file in load_policy(".").files if file.scope == "project"]
    if not files:
        stop(f"{project} has no {POLICY_NAME}")
    if errors := [error for file in files for error in file.errors]:
        for error in errors:
            warn(error, "error")
        stop("nothing was trusted; mend the file first")
    for file in files:
        say(f"{file.path} {'loosens:' if file.loosens else 'loosens nothing, so needs no trust.'}")
        for change in file.loosens:
            say(f"  {change.option}: {_in_words(change)}")
    loosening = [file for file in files if file.loosens]
    if all(file.is_trusted for file in loosening):
        if loosening:
            print("You have trusted it already.")
        return
    if sys.stdin.isatty() and not yes:
        typer.confirm("Trust it?", abort=True)
    with output_errors():
        grant_trust(project, [file.text.content for file in loosening])
    print("Trusted. After any change to the file, it needs your trust again.")


def _in_words(change: "Loosening") -> str:
    _, before, after = change
    if not isinstance(after, list):
        return f"{_as_toml(before)} becomes {_as_toml(after)}"
    added = [each for each in after if each not in before]
    dropped = [each for each in before if each not in after]
    parts = (("adds", added), ("drops", dropped))
    return "; ".join(f"{verb} {', '.join(map(_as_toml, items))}" for verb, items in parts if items)


def _as_toml(value: Any) -> str:
    import json

    return json.dumps(value, ensure_ascii=False)


def say(line: str) -> None:
    from pisama._reports.wording import printable
    from pisama._text.masking import mask

    print(printable(mask(line)))
