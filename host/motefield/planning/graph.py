"""Where a network can break."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order

Mask = NDArray[np.bool_]


class Break(NamedTuple):
    lost: int | None  # the node whose loss it takes; None if it is broken already
    stranded: Mask  # the nodes that then have no path to a sink


class Network:
    """Nodes that are `linked` both ways. Sinks do not fail, so one extra node stands for them all."""

    def __init__(self, linked: Mask, sinks: Mask) -> None:
        self._sinks = sinks
        near_sink = np.logical_or.reduce(linked[sinks])
        joined = np.pad(linked, (0, 1))
        joined[-1, :-1] = joined[:-1, -1] = near_sink
        self._links = csr_array(joined, dtype=float)

    def breaks(self, present: Mask | None = None) -> Iterator[Break]:
        """Among the `present` nodes, or all, by Hopcroft and Tarjan's search for cut vertices."""
        others = ~self._sinks if present is None else present & ~self._sinks
        nodes = np.flatnonzero(np.append(others, True))
        links = self._links[nodes][:, nodes]
        order, came_from = depth_first_order(links, len(nodes) - 1)
        found = nodes[order]  # from here on a node is known by its place in this, where the sinks are 0

        def mask(start: int, end: int) -> Mask:
            chosen = np.zeros(len(others), bool)
            chosen[found[start:end]] = True
            return chosen

        if len(found) < len(nodes):
            yield Break(None, others & ~mask(1, len(found)))
        place = np.zeros(len(nodes), int)
        place[order] = np.arange(len(order))
        # The earliest node that each one's subtree has a link to, and where that subtree ends.
        peers = np.append(place[links.indices], len(order))
        lowest = np.minimum.reduceat(peers, links.indptr[:-1])[order].tolist()
        ends = list(range(1, len(order) + 1))
        parents = [0, *place[came_from[order[1:]]].tolist()]
        for node in range(len(order) - 1, 0, -1):
            parent = parents[node]
            if parent and lowest[node] >= parent:
                yield Break(int(found[parent]), mask(node, ends[node]))
            lowest[parent], ends[parent] = min(lowest[parent], lowest[node]), max(ends[parent], ends[node])
