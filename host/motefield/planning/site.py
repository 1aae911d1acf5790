"""A site planned: its members' weak points, and then the relays that are added to them."""

from functools import cached_property
from typing import Any

import numpy as np

from ..channels.model import Floats
from ..protocols.locate import LOCATING
from ..scenario.terrain import origin_of
from .graph import Mask, Network
from .margins import Margins
from .places import candidates
from .relays import fewest_relays

FORMAT = 1


class Site:
    """Its lists and arrays have the members first, and the new relays after them."""

    def __init__(self, margins: Margins) -> None:
        self.margins, self.plan = margins, margins.plan
        members = self.plan.members
        self.ids = [member.id for member in members]
        self.names = [member.name for member in members]
        self.roles: list[str] = [member.role for member in members]
        self.places = margins.propagation.places
        self.spare_db = margins.spare_db()
        self.sinks = np.array([member.role == "sink" for member in members])
        self._needy = (
            np.array([member.is_source or member.role in LOCATING for member in members]) & ~self.sinks
        )
        if not self.plan.forwards:
            self.spare_db[~(self.sinks | self.sinks[:, None])] = -np.inf
        self.least_relays = 0
        self.before = self.after = self._weak_points()
        if any(self.before.values()) and self.plan.forwards and self.plan.has_places:
            self._add_relays()
            self.after = self._weak_points()

    @property
    def relays(self) -> range:
        return range(len(self.plan.members), len(self.ids))

    @cached_property
    def degrees(self) -> tuple[Floats, Floats] | None:
        """Latitudes and longitudes, if the nodes file or the terrain says where the site is."""
        terrain = self.margins.propagation.terrain
        if origin := origin_of(self.plan.members):
            return origin.to_degrees(self.places[:, 0], self.places[:, 1])
        return terrain.degrees(self.places) if terrain and self.plan.has_places else None

    def reached(self) -> Mask:
        first = next(Network(self.spare_db >= 0, self.sinks).breaks(), None)
        return ~first.stranded if first and first.lost is None else np.ones(len(self.ids), bool)

    def summary(self) -> dict[str, Any]:
        def weak(points: dict[int | None, list[int]]) -> dict[str, Any]:
            return {
                "out_of_reach": [self.ids[mote] for mote in points[None]],
                "hanging": [
                    {"on": self.ids[relay], "motes": [self.ids[mote] for mote in motes]}
                    for relay, motes in points.items()
                    if relay is not None
                ],
            }

        return {
            "format": FORMAT,
            "scenario": self.plan.scenario.name,
            "nodes": len(self.plan.members),
            "margin_db": self.margins.needed_db,
            "forwards": self.plan.forwards,
            "has_places": self.plan.has_places,
            **weak(self.before),
            "relays": [self.describe(relay) for relay in self.relays],
            "least_relays": self.least_relays,
            "uncured": weak(self.after),
            "fit": self.margins.fit and self.margins.fit.summary(),
        }

    def describe(self, node: int) -> dict[str, Any]:
        x, y, depth_m = self.places[node].round(2).tolist()
        row = {"id": self.ids[node], "name": self.names[node], "role": self.roles[node], "x": x, "y": y}
        row |= {"depth_m": depth_m} if self.plan.link.underwater else {"z_m": 0 - depth_m}
        if self.degrees:
            row |= {
                "lat": round(float(self.degrees[0][node]), 7),
                "lon": round(float(self.degrees[1][node]), 7),
            }
        return row

    def _weak_points(self) -> dict[int | None, list[int]]:
        """The motes that each node's loss would strand, and under None those that are stranded already."""
        points: dict[int | None, list[int]] = {None: []}
        for lost, stranded in Network(self.spare_db >= 0, self.sinks).breaks():
            if motes := np.flatnonzero(stranded & self._needy).tolist():
                points[lost] = sorted(points.get(lost, []) + motes)
        return points

    def _add_relays(self) -> None:
        count, places = len(self.ids), candidates(self.margins)
        spare_db = self.margins.spare_among(places)
        sinks, needy = (np.pad(mask, (0, len(places))) for mask in (self.sinks, self._needy))
        # Where no other place offers a way round a node, a relay may stand beside it.
        cut = {lost for lost, stranded in Network(spare_db >= 0, sinks).breaks() if (stranded & needy).any()}
        tried = np.array([*range(len(sinks)), *sorted(lost for lost in cut if lost is not None)])
        sinks, needy = (np.pad(mask, (0, len(tried) - len(mask))) for mask in (sinks, needy))
        relays, self.least_relays = fewest_relays(spare_db[np.ix_(tried, tried)], count, sinks, needy)
        chosen = [*range(count), *relays]
        kept = tried[chosen]
        self.places = np.vstack([self.places, places])[kept]
        self.spare_db, self.sinks, self._needy = spare_db[np.ix_(kept, kept)], sinks[chosen], needy[chosen]
        added = [max(self.ids) + number for number in range(1, len(relays) + 1)]
        self.ids += added
        self.names += [f"relay {node}" for node in added]
        self.roles += ["relay"] * len(added)
