"""How our modules import each other. The layers are import-linter's contracts."""

from graphlib import TopologicalSorter

import grimp

PACKAGES = ("pisama", "pisama_agent_sdk", "pisama_claude_code", "pisama_detectors")


def test_no_import_leads_in_a_circle():
    """Imports inside functions and for type checkers count too. A `CycleError` names the circle."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("pisama._model.span") < order.index("pisama._engine.runner")
