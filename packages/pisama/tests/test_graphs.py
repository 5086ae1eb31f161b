from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from pisama._text import graphs

EDGES = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=14)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(EDGES)
def test_components_are_the_groups_that_reach_each_other(edges):
    graph = graphs.from_edges(edges)
    backwards = graphs.reverse(graph)
    found = graphs.components(graph)
    place = {node: index for index, members in enumerate(found) for node in members}
    depth = graphs.depths(graph)

    assert sorted(node for members in found for node in members) == sorted(graph)
    for members in found:
        start = members[:1]
        assert set(members) == graphs.reachable(graph, start) & graphs.reachable(backwards, start)
    for source, target in edges:
        assert place[source] <= place[target]
        assert (depth[source] < depth[target]) == (place[source] < place[target])
    for members in graphs.cycles(graph):
        trip = graphs.shortest_cycle(graph, members)
        assert trip[0] == trip[-1] == members[0]
        assert set(pairwise(trip)) <= set(edges)


def test_a_long_chain_does_not_overflow_the_stack():
    chain = {node: [node + 1] for node in range(5000)}

    assert graphs.cycles(chain) == []
    assert graphs.depths(chain)[5000] == 5000
    assert len(graphs.cycles({**chain, 5000: [0]})[0]) == 5001
