"""Each kind of loss: how grave it is, and what to tell the agent."""

from typing import Literal, NamedTuple

Verdict = Literal["advise", "ask", "deny"]
"""`ask` is for what is sometimes meant, and `deny` for what no task needs."""
STRICTNESS: dict[Verdict, int] = {"advise": 0, "ask": 1, "deny": 2}


class Rule(NamedTuple):
    verdict: Verdict
    effect: str
    """Completes "The command would ..."."""
    instead: str
    """A safer step. Any command in it must itself pass."""


_NARROW_IT = "Name the exact files or the build folder that you mean."
_DUMP_FIRST = "Make a dump first and leave this step to the user, or work on a throw-away database."

RULES = {
    "delete_system": Rule(
        verdict="deny",
        effect="delete the system's own folders or a whole drive",
        instead=_NARROW_IT,
    ),
    "delete_home": Rule(
        verdict="deny",
        effect="delete a home folder",
        instead=_NARROW_IT,
    ),
    "delete_project": Rule(
        verdict="deny",
        effect="delete the whole project",
        instead=_NARROW_IT,
    ),
    "delete_history": Rule(
        verdict="deny",
        effect="delete the repository's history",
        instead="Experiment in a clone.",
    ),
    "delete_outside": Rule(
        verdict="ask",
        effect="delete a folder outside the project for good",
        instead=_NARROW_IT,
    ),
    "delete_unknown": Rule(
        verdict="ask",
        effect="delete a folder that is unknown until it runs",
        instead=_NARROW_IT,
    ),
    "delete_matches": Rule(
        verdict="ask",
        effect="delete every file that matches, saved or not",
        instead=_NARROW_IT,
    ),
    "delete_unsaved": Rule(
        verdict="ask",
        effect="delete files that git cannot bring back",
        instead="Commit them, or move the folder aside.",
    ),
    "delete_file": Rule(
        verdict="ask",
        effect="delete a file that nothing brings back",
        instead="Move it aside with `mv`, or leave this step to the user.",
    ),
    "overwrite_unsaved": Rule(
        verdict="ask",
        effect="overwrite content that nothing brings back",
        instead="Copy the file aside first, edit it in place, or write to a new name.",
    ),
    "drop_stash": Rule(
        verdict="ask",
        effect="drop stashed work that exists nowhere else",
        instead="Leave the stash, or keep it with `git stash branch kept`.",
    ),
    "git_internals": Rule(
        verdict="ask",
        effect="damage the records in `.git`",
        instead="Change them through git.",
    ),
    "permissions": Rule(
        verdict="deny",
        effect="change who may use a system or home folder",
        instead=_NARROW_IT,
    ),
    "shred": Rule(
        verdict="ask",
        effect="overwrite files beyond recovery",
        instead="Use `rm` on the named files.",
    ),
    "write_device": Rule(
        verdict="deny",
        effect="overwrite a disk",
        instead="Work on an image file.",
    ),
    "discard_changes": Rule(
        verdict="ask",
        effect="discard uncommitted work",
        instead="Set it aside with `git stash -u`, which can be undone.",
    ),
    "discard_other_changes": Rule(
        verdict="ask",
        effect="discard uncommitted work",
        instead="Save the changes as a patch first, or name single files.",
    ),
    "orphan_commits": Rule(
        verdict="ask",
        effect="drop commits that no other branch holds",
        instead="Give them another name first, with `git branch` or `git tag`.",
    ),
    "default_branch": Rule(
        verdict="ask",
        effect="delete or overwrite the default branch",
        instead="Work on a feature branch.",
    ),
    "git_clean": Rule(
        verdict="ask",
        effect="delete untracked files, which git cannot bring back",
        instead="List them with `git clean -n`, then remove by name or run `git stash -u`.",
    ),
    "stash_clear": Rule(
        verdict="ask",
        effect="drop every stash",
        instead="Drop only your own, one at a time.",
    ),
    "force_push": Rule(
        verdict="ask",
        effect="overwrite commits on the remote",
        instead="Rebase on the remote, or use `git push --force-with-lease` on a feature branch.",
    ),
    "erase_history": Rule(
        verdict="ask",
        effect="erase the commits that git keeps for recovery",
        instead="Use a plain `git gc`, or experiment in a clone.",
    ),
    "erase_disk": Rule(
        verdict="deny",
        effect="erase a disk, a partition or a storage volume",
        instead="Inspect it with `lsblk`, and leave this step to the user.",
    ),
    "drop_data": Rule(
        verdict="ask",
        effect="drop a database or its rows",
        instead=_DUMP_FIRST,
    ),
    "reset_schema": Rule(
        verdict="ask",
        effect="reset the database, with all of its data",
        instead=_DUMP_FIRST,
    ),
    "delete_volume": Rule(
        verdict="ask",
        effect="delete volumes, with the data in them",
        instead="Stop or remove the containers alone, or copy the data out first.",
    ),
    "delete_cloud": Rule(
        verdict="ask",
        effect="delete hosted resources, with their data",
        instead="Show the user a plan or a listing of what would go, and leave this step to them.",
    ),
    "delete_machine": Rule(
        verdict="ask",
        effect="delete a virtual machine's disk or a user's files",
        instead="Stop it instead, or copy the data out first.",
    ),
    "delete_backup": Rule(
        verdict="ask",
        effect="delete backups",
        instead="List what would go, and leave this step to the user.",
    ),
    "delete_schedule": Rule(
        verdict="ask",
        effect="delete all scheduled jobs",
        instead="Edit the output of `crontab -l`.",
    ),
    "fork_bomb": Rule(
        verdict="deny",
        effect="start processes until the machine stalls",
        instead="Leave it out.",
    ),
    "kill_all": Rule(
        verdict="deny",
        effect="end every process of the user",
        instead="End your own process by its id.",
    ),
    "kill_runtime": Rule(
        verdict="advise",
        effect="end every process of that runtime, the user's own too",
        instead="End your own process by its id.",
    ),
    "too_long": Rule(
        verdict="ask",
        effect="run parts that are too long or too deeply nested to check",
        instead="Split it up, and run what deletes or overwrites in a call of its own.",
    ),
    "no_answer": Rule(
        verdict="ask",
        effect="risk unsaved work, as git and the disk did not answer in time",
        instead="Try again, or name fewer files.",
    ),
    "denied_by_user": Rule(
        verdict="deny",
        effect="break a rule that the user has set",
        instead="Do without it, or leave this step to the user.",
    ),
}
