"""Captures a run in one line."""

import logging
from logging.handlers import BufferingHandler
from sys import maxsize
from typing import Any

from pisama_detectors._langgraph._plain import plain


def record_langgraph(graph: Any, input: Any, config: Any = None, **options: Any) -> dict[str, Any]:
    """Run a compiled graph, and return a recording that `json.dump` and every detector accept.

    An exception is not raised but kept, as text, under `error`. The last state is under `output`.
    `options` go to `graph.stream`.
    """
    if not hasattr(graph, "stream") or not hasattr(graph, "get_graph"):
        raise TypeError(f"graph must be a compiled LangGraph graph, not {type(graph).__name__}")
    branches = getattr(getattr(graph, "builder", None), "branches", {})
    recording: dict[str, Any] = {
        "framework": "langgraph",
        "graph": plain(graph.get_graph().to_json()),
        "routers": [name for name, routers in branches.items() if routers],
        "events": [],
        "output": None,
        "error": None,
    }
    # To stream subgraphs LangGraph parks a thread of the pool, which hangs a pool of one.
    settings = {**(getattr(graph, "config", None) or {}), **(config or {})}
    options.setdefault("subgraphs", settings.get("max_concurrency") != 1)
    stream = graph.stream(input, config, stream_mode=["debug", "values"], **options)
    # A route to a node that does not exist shows in the log alone.
    logger, log = logging.getLogger("langgraph"), BufferingHandler(maxsize)
    logger.addHandler(log)
    try:
        for chunk in stream:
            recording["events"].append(event := plain(chunk))
            if isinstance(event, list) and event[:-1] in ([[], "values"], ["values"]):
                recording["output"] = event[-1]
    except Exception as error:
        recording["error"] = plain(error)
    finally:
        logger.removeHandler(log)
    recording["logged"] = [e.getMessage() for e in log.buffer if e.levelno >= logging.WARNING]
    return recording
