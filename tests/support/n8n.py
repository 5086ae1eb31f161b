"""n8n workflows and executions, in the layout of real ones."""


def node(name, kind="set", version=3, parameters=None, **fields):
    kind = f"n8n-nodes-base.{kind}"
    return {"name": name, "type": kind, "typeVersion": version, "parameters": parameters, **fields}


def workflow(wires, *special, **settings):
    """`wires` reads `a>b b:1>c`. Nodes that are not in `special` are plain ones."""
    nodes, connections = {}, {}
    for wire in wires.split():
        start, target = wire.split(">")
        source, _, output = start.partition(":")
        nodes |= {name: node(name) for name in (source, target)}
        outputs = connections.setdefault(source, {"main": [None, None]})["main"]
        outputs[int(output or 0)] = [{"node": target, "type": "main", "index": 0}]
    nodes |= {each["name"]: each for each in special}
    return {"nodes": list(nodes.values()), "connections": connections, "settings": settings}


def execution(drawing, *runs, status="success"):
    """Each run is a node's name and the data of the items on its first output."""
    results = {}
    for index, (name, items) in enumerate(runs):
        data = {"main": [[{"json": item} for item in items]]}
        results.setdefault(name, []).append({"executionIndex": index, "data": data})
    return {"status": status, "workflowData": drawing, "data": {"resultData": {"runData": results}}}


def chain(length):
    return " ".join(f"n{n}>n{n + 1}" for n in range(length - 1))
