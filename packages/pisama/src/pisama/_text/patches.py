"""The patches of Codex's `apply_patch`."""

import shlex

from pisama._model.patterns import LazyPattern

PATCHED_FILE = LazyPattern(r"\*\*\* (?:Add|Update|Delete) File: ([^\r\n]+)")
_MOVE = "*** Move to: "


def changes_in(patch: str) -> list[dict[str, str]]:
    """For each file, the input of an editor tool with the same effect, or else a `command`."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # With a blank before it, it is a line of a file that a hunk leaves as it is.
        is_context = line.startswith(" ") and sections and sections[-1][0] == "Update"
        if not is_context and (heading := PATCHED_FILE.match(line.strip())):
            sections.append((heading[0].split()[1], heading[1], []))
        elif sections:
            sections[-1][2].append(line)
    # To delete a file and add it again is how a patch rewrites it.
    added = {path for verb, path, _ in sections if verb == "Add"}
    kept = (each for each in sections if each[0] != "Delete" or each[1] not in added)
    return [change for section in kept for change in _changes_of(*section)]


def _changes_of(verb: str, path: str, lines: list[str]) -> list[dict[str, str]]:
    if verb == "Delete":
        return [{"command": shlex.join(["rm", "--", path])}]
    old, new = ("\n".join(x[1:] for x in lines if x.startswith((" ", sign))) for sign in "-+")
    if verb == "Add":
        return [{"file_path": path, "content": new + "\n"}]
    changes = [{"file_path": path, "old_string": old, "new_string": new}]
    if lines and lines[0].startswith(_MOVE):
        target = lines[0].removeprefix(_MOVE).strip()
        changes.append({"command": shlex.join(["mv", "--", path, target])})
    return changes
