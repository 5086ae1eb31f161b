"""Finds the workflows and executions in each of n8n's envelopes and encodings."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pisama.plugin import TraceError, require_shallow
from pisama.plugin.readers import Source, limit, over_limit, parsed

Record = dict[str, Any]


def recognises(source: Source) -> bool:
    try:
        return any(_unwrap(source.first))
    except TraceError as error:
        if type(error) is TraceError and _printed(source):
            return True
        raise


def records(source: Source) -> Iterator[tuple[int | None, Record]]:
    """Each workflow or execution, decoded, with its line if it has one to itself."""
    try:
        flatted = isinstance(source.first.get("resultData"), str)
    except TraceError:
        yield None, _printed(source)
        return
    if flatted:
        yield None, {"data": unflatten(source.data)}
        return
    for position, (line, outer) in enumerate(source.records(dict), 1):
        if not (found := list(_unwrap(outer))):
            source.skip(line or f" item {position}", "no workflow or execution")
        for record in found:
            yield line, _decoded(record)


def is_workflow(record: Record) -> bool:
    nodes = record.get("nodes")
    if "connections" in record:
        return isinstance(nodes, list) and not isinstance(record["connections"], list)
    return isinstance(nodes, list) and any("n8n-nodes" in str(n.get("type")) for n in nodes)


def _unwrap(record: Record) -> Iterator[Record]:
    data = record.get("data")
    if "resultData" in record:
        yield {"data": record}
    elif (
        "workflowData" in record
        or ("workflowId" in record and record.keys() & {"finished", "startedAt", "mode"})
        or (isinstance(data, dict) and "resultData" in data)
        or (isinstance(data, str) and '"resultData"' in data[:200])
        or is_workflow(record)
    ):
        yield record
    else:  # A page of the API, or a template.
        inner = data or record.get("workflow")
        for each in inner if isinstance(inner, list) else [inner]:
            if isinstance(each, dict):
                yield from _unwrap(each)


def _decoded(record: Record) -> Record:
    """A database row holds its workflow and its data as text."""
    for column in ("data", "workflowData"):
        if isinstance(text := record.get(column), str):
            if (value := parsed(text)) is text:
                raise TraceError(f"the column {column} is not valid JSON")
            record = record | {column: value}
    if isinstance(record.get("data"), list):
        return record | {"data": unflatten(record["data"])}
    return record


def _printed(source: Source) -> Record:
    """The execution that `n8n execute` prints between its log lines."""
    text = source.read_bytes().decode(errors="replace") if source.path else ""
    if start := re.search(r'^\{\s{0,9}"data": ?\{', text, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            record: Record = json.JSONDecoder().raw_decode(text, start.start())[0]
            require_shallow(source.name, record)
            return record if "resultData" in record["data"] else {}
    return {}


def unflatten(table: list[Any]) -> Any:
    """Decode `flatted`: every string inside a container is an index into the table.

    A reference back to an enclosing container becomes null.
    """
    known: dict[int, tuple[Any, int]] = {}
    most = limit("PISAMA_MAX_FILE_BYTES")

    def revive(reference: Any) -> tuple[Any, int]:
        """A value, and about how many bytes it takes with each shared part written out."""
        if not isinstance(reference, str):
            return reference, 1
        if not reference.isdecimal() or (index := int(reference)) >= len(table):
            raise TraceError(f"the flatted data has no element {reference[:20]!r}")
        if not isinstance(value := table[index], dict | list):
            return value, len(str(value))
        if index not in known:
            known[index] = None, 1
            parts = list(map(revive, value.values() if isinstance(value, dict) else value))
            if (size := 2 + sum(size for _, size in parts)) > most:
                raise over_limit("the decoded execution", "PISAMA_MAX_FILE_BYTES")
            items = [item for item, _ in parts]
            whole = dict(zip(value, items, strict=True)) if isinstance(value, dict) else items
            known[index] = whole, size
        return known[index]

    root = revive("0")[0]
    require_shallow("the decoded execution", root)
    return root
