"""Dify apps and runs, written from its API specification."""


def node(kind, name="n", **fields):
    return {"node_id": name, "node_type": kind, "title": name, "status": "succeeded", **fields}


def events(*nodes, run="r", status="succeeded", error=None):
    told = [("workflow_started", {"id": run})]
    for index, each in enumerate(nodes):
        data = {"id": f"{run}{index}", **each}
        kind = each["node_type"] if each["node_type"] in ("iteration", "loop") else "node"
        told.append((f"{kind}_started", {k: data[k] for k in ("id", "node_id", "node_type")}))
        if each["status"] != "running":
            told.append(("node_finished" if kind == "node" else f"{kind}_completed", data))
    if status:
        ending = "workflow_paused" if status == "paused" else "workflow_finished"
        told.append((ending, {"id": run, "status": status, "error": error}))
    return [{"event": e, "task_id": "t", "workflow_run_id": run, "data": d} for e, d in told]


def app(*edges, variables=(), **nodes):
    graph = {
        "nodes": [{"id": n, "data": d} for n, d in {"s": {"type": "start"}, **nodes}.items()],
        "edges": [dict(zip(("source", "target", "sourceHandle"), e, strict=False)) for e in edges],
    }
    workflow = {"graph": graph, "environment_variables": list(variables)}
    return {"kind": "app", "app": {"mode": "workflow"}, "workflow": workflow}


def summary(*nodes):
    return {"nodes": list(nodes)}
