"""The file of `field.waypoints`: where the nodes that it lists are at each time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..channels.model import Floats
from ..errors import InputError
from ..files.tables import POSITION_COLUMNS, Origin, Table, read_positions, read_table, read_times, tell
from .placement import Site

_COLUMNS = {"time": ["time_s", "t", "timestamp"], "id": ["node", "node_id"], **POSITION_COLUMNS}
_MOST_ROWS = 1_000_000
_FASTEST_MPS = 100


@dataclass(frozen=True)
class Track:
    """Straight legs. One that ends where it began is gone round again; any other ends at rest."""

    times_s: Floats
    places: Floats  # a row of x, y and depth for each time

    @property
    def period_s(self) -> float:
        """0 if it does not repeat."""
        closed = len(self.places) > 2 and bool((self.places[0] == self.places[-1]).all())
        return float(self.times_s[-1]) * closed

    @property
    def speeds_mps(self) -> Floats:
        return np.asarray(np.linalg.norm(np.diff(self.places, axis=0), axis=1) / np.diff(self.times_s))

    @property
    def top_speed_mps(self) -> float:
        return float(self.speeds_mps.max(initial=0))

    def at(self, time_s: float) -> tuple[float, float, float]:
        time_s = time_s % self.period_s if self.period_s else time_s
        x, y, depth = (float(np.interp(time_s, self.times_s, axis)) for axis in self.places.T)
        return x, y, depth


def read_waypoints(path: Path, sites: Sequence[Site]) -> dict[int, Track]:
    """By node. Seconds count from the start of a run, and dates from the file's first."""
    table = read_table(path, _COLUMNS, ["time", "id"], most_rows=_MOST_ROWS)
    ids, times = np.array(table.integers("id", 0, 65_534)), read_times(table, "time")
    times_s = (times.microseconds - times.microseconds.min() * (times.dated or times.absolute)) / 1e6
    if times_s.min() < 0:
        raise table.error(int(times_s.argmin()), "time", "is before the start. Count from 0.")
    places, columns = _places(table, sites)
    depths = {site.id: site.position[2] for site in sites}
    tracks = {}
    for node in dict.fromkeys(ids.tolist()):
        rows = np.flatnonzero(ids == node)
        if node not in depths:
            raise table.error(int(rows[0]), "id", "is no node of the field. Correct it.")
        rows = rows[np.argsort(times_s[rows], kind="stable")]
        if len(twice := np.flatnonzero(np.diff(times_s[rows]) == 0)):
            raise table.error(int(rows[twice[0] + 1]), "time", f"stands twice for node {node}. Keep one.")
        tracks[node] = track = Track(times_s[rows], np.nan_to_num(places[rows], nan=depths[node]))
        if track.top_speed_mps > _FASTEST_MPS:
            problem = (
                f"needs {track.top_speed_mps:,.0f} m/s, and the limit is {_FASTEST_MPS}. Is it in seconds?"
            )
            raise table.error(int(rows[track.speeds_mps.argmax() + 1]), "time", problem)
    facts = {
        "Waypoints": f"{len(table):,}, of {len(tracks):,} node{'s' * (len(tracks) > 1)}, "
        f"at times in {times.form}",
        "Left out": ", ".join(map(repr, table.left_out({"time", "id", *columns}))),
    }
    tell(table.path, facts)
    return tracks


def _places(table: Table, sites: Sequence[Site]) -> tuple[Floats, tuple[str, ...]]:
    """Without a depth, NaN. Degrees are measured from a node whose own are known."""
    known = next((site for site in sites if site.degrees), None)
    found = read_positions(table, Origin(*known.degrees) if known and known.degrees else None)
    east, north = 0.0, 0.0
    if found.origin:
        if known is None:
            raise InputError(f"{table.path}: it is in degrees, and the nodes are not. Give both in one way.")
        east, north, _ = known.position
    depths = np.full(len(table), np.nan) if found.z is None else 0.0 - found.z
    return np.column_stack([found.x + east, found.y + north, depths]), found.columns
