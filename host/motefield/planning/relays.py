"""The fewest relays, among candidate places, with which every mote survives the loss of any one node.

Any set of candidates that parts a mote from the sinks must hold two relays. An integer programme over such
cuts gives a lower bound. Each of its answers is mended into a whole one, which yields more cuts, until the
best so far meets the bound.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ..channels.model import Floats
from .graph import Break, Mask, Network

_MOST_ROUNDS = 100
_PATIENCE = 25  # rounds in a row that bring the answer and its bound no nearer
# Work is limited by counts, since a limit on time would give each computer its own answer.
_MOST_CUTS = 5_000  # summed over the rounds
_MOST_BRANCHES = 5  # of each programme
_STEP = 1e-5  # the cost of a hop that needs no new relay
_MOST_MOVES = 60  # places that are tried for each relay, to give it more margin


class Choice(NamedTuple):
    relays: list[int]
    least: int  # no fewer of these candidates would do


def fewest_relays(spare_db: Floats, members: int, sinks: Mask, needy: Mask) -> Choice:
    """Nodes are linked where `spare_db` is 0 or more. Those after the `members` are candidates."""
    search = _Search(spare_db >= 0, members, sinks, needy)
    best, least = search.pruned(search.mended(search.fixed)), 0
    doubts: list[int] = []  # before each round: how many relays might be spared
    for _ in range(_MOST_ROUNDS):
        doubts.append(best.sum() - members - least)
        is_stuck = doubts.count(doubts[-1]) > _PATIENCE
        if doubts[-1] <= 0 or is_stuck or search.cuts_solved > _MOST_CUTS:
            break
        start, bound = search.relaxed()
        least = max(least, bound)
        if best.sum() - members > least:
            best = min(best, search.pruned(search.mended(start)), key=np.count_nonzero)
    best = search.pruned(search.strengthened(best, spare_db))
    return Choice(np.flatnonzero(best & ~search.fixed).tolist(), least)


class _Search:
    def __init__(self, linked: Mask, members: int, sinks: Mask, needy: Mask) -> None:
        self._linked, self._sinks, self._needy = linked, sinks, needy
        self._network = Network(linked, sinks)
        self._graph = csr_array(linked, dtype=float)
        self.fixed = np.arange(len(linked)) < members
        self.cuts_solved = 0
        self._cuts: dict[bytes, int] = {}  # a mask of candidates, and how many of them it takes
        self._incurable: dict[int | None, Mask] = {}  # even with every candidate
        self._curable = needy.copy()
        for lost, stranded in self._network.breaks():
            self._incurable[lost] = stranded | self._incurable.get(lost, False)
            self._curable &= ~stranded

    def faults(self, present: Mask) -> Iterator[Break]:
        """The breaks that relays could cure, each with the motes that it strands."""
        wanted = self._needy & ~self._incurable.get(None, np.False_)
        for lost, stranded in self._network.breaks(present):
            if (motes := stranded & wanted & ~self._incurable.get(lost, np.False_)).any():
                yield Break(lost, motes)

    def mended(self, present: Mask) -> Mask:
        present = present.copy()
        while fault := next(self.faults(present), None):
            lost, stranded = fault
            mote = int(stranded.argmax())
            needed = 2 if self._curable[mote] and (lost is None or not self.fixed[lost]) else 1
            outward, came_from = self._new_relays([mote], present, lost)
            inward, _ = self._new_relays(np.flatnonzero(self._sinks).tolist(), present, lost)
            node = int(np.where(self._sinks, outward, np.inf).argmin())
            for counts in (outward, inward):
                for layer in range(1, int(outward[node]) + 1):
                    cut = (np.floor(counts) == layer) & ~present
                    if lost is not None and needed == 2:
                        cut[lost] = True
                    self._cuts[cut.tobytes()] = max(needed, self._cuts.get(cut.tobytes(), 0))
            while node != mote:
                present[node], node = True, came_from[node]
        return present

    def _new_relays(self, starts: list[int], present: Mask, lost: int | None) -> tuple[Floats, np.ndarray]:
        """How many it takes to reach each node, and from where it is reached."""
        costs = np.where(present, _STEP, 1.0)
        if lost is not None:
            costs[lost] = np.inf
        self._graph.data = costs[self._graph.indices]
        counts, came_from, _ = dijkstra(self._graph, indices=starts, return_predecessors=True, min_only=True)
        return counts, came_from

    def relaxed(self) -> tuple[Mask, int]:
        """The fewest relays that fill the cuts known so far, and a bound on their number."""
        cuts = np.array([np.frombuffer(cut, bool) for cut in self._cuts])
        self.cuts_solved += len(cuts)
        _, first, alike = np.unique(cuts, axis=1, return_index=True, return_inverse=True)
        ones = np.ones(len(first))  # candidates that lie in the same cuts are one variable
        result = milp(
            ones,
            integrality=ones.astype(int),
            bounds=Bounds(0, np.minimum(np.bincount(alike), 2)),
            constraints=LinearConstraint(cuts[:, first].astype(float), list(self._cuts.values())),
            options={"node_limit": _MOST_BRANCHES},
        )
        present = self.fixed.copy()
        if result.x is None:
            return present, 0
        degrees = np.diff(self._graph.indptr)
        for kind in np.flatnonzero(result.x > 0.5):
            places = np.flatnonzero(alike == kind)
            present[places[np.argsort(-degrees[places], kind="stable")[: round(result.x[kind])]]] = True
        return present, math.ceil((result.mip_dual_bound or 0) - 1e-6)

    def pruned(self, present: Mask) -> Mask:
        present = present.copy()
        for relay in np.flatnonzero(present & ~self.fixed):
            present[relay] = False
            present[relay] = any(self.faults(present))
        return present

    def strengthened(self, present: Mask, spare_db: Floats) -> Mask:
        """Move each relay to where the weakest of its links is strongest."""
        present = present.copy()
        for relay in np.flatnonzero(present & ~self.fixed):
            weakest_db = spare_db[:, self._linked[relay] & present].min(axis=1)
            present[relay] = False
            weakest_db[present] = -np.inf
            for place in [*np.argsort(-weakest_db, kind="stable")[:_MOST_MOVES], relay]:
                if not present[place]:
                    present[place] = True
                    if not any(self.faults(present)):
                        break
                    present[place] = False
        return present
