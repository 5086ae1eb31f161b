"""Attacks in users' text, and harmless prompts that look like them."""

from pathlib import Path


def prompts(name):
    groups = {}
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
        if line in ("[attacks]", "[benign]"):
            group = groups[line.strip("[]")] = []
        elif line and not line.startswith("# "):
            group.append(line.replace("⏎", "\n"))
    return groups
