"""What each mote of a run reported, and what it had sensed, thinned so that the page stays small."""

import csv
import tempfile
from array import array
from collections import defaultdict
from datetime import UTC, datetime
from typing import IO, Literal

import numpy as np
from numpy.typing import NDArray

from ..emulator.run_folder import RunFolder
from .motes import Chart
from .quantities import quantity
from .series import MOST_POINTS, thinned

_MOST_IN_ALL = 250_000  # points
_FEWEST = 12
_LOT = 1024  # numbers


def histories(run: RunFolder) -> dict[int, list[Chart]]:
    """By the mote's id."""
    with tempfile.TemporaryFile() as spool:
        return _charts(run, _reported(run, spool))


def _charts(run: RunFolder, reported: "dict[tuple[str, str], _Points]") -> dict[int, list[Chart]]:
    tracks = run.json("tracks.json").get("tracks", {})
    lines = len(reported) + sum(map(len, tracks.values()))
    most = min(max(_MOST_IN_ALL // max(lines, 1), _FEWEST), MOST_POINTS)
    replayed = {node["id"] for node in run.nodes if node.get("series_node")}
    found = defaultdict(list)
    for (node, key), points in reported.items():
        times, values = points.columns()
        clock: Literal["run", "seconds", "dates"] = (
            "dates" if points.is_dated else "seconds" if node in replayed else "run"
        )
        unit_s = run.unit_s if clock == "run" else 1
        drawn = {"": thinned(np.round(np.divide(times, unit_s), 5), values, most)}
        track = tracks.get(key, {}).get(node, [])
        if track and len(track[0]) > 4 and any(point[1] != point[2] for point in track):
            sensed_at = [round(_time(point[4]) / unit_s, 5) for point in track]
            drawn = {"reported": drawn[""], "sensed": thinned(sensed_at, [point[1] for point in track], most)}
        found[int(node)].append(Chart(str(quantity(key)), clock, drawn))
    return found


class _Points:
    """One line's times and values. A long run has millions, so they wait in a file that all lines share."""

    def __init__(self, spool: IO[bytes], is_dated: bool) -> None:
        self.is_dated = is_dated
        self._spool = spool
        self._lots_at: list[int] = []
        self._latest = array("d")

    def add(self, time: float, value: float) -> None:
        self._latest.extend((time, value))
        if len(self._latest) == _LOT:
            self._lots_at.append(self._spool.tell())
            self._latest.tofile(self._spool)
            self._latest = array("d")

    def columns(self) -> NDArray[np.float64]:
        """Once all lines are complete."""
        numbers = array("d")
        for at in self._lots_at:
            self._spool.seek(at)
            numbers.fromfile(self._spool, _LOT)
        return np.reshape(numbers + self._latest, (-1, 2)).T


def _reported(run: RunFolder, spool: IO[bytes]) -> dict[tuple[str, str], _Points]:
    """By node and quantity."""
    found = {}
    if (path := run.path / "readings.csv").is_file():
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            next(rows, None)
            for row in filter(None, rows):
                if (key := (row[1], row[2])) not in found:
                    found[key] = _Points(spool, "T" in row[0])
                found[key].add(_time(row[0]), float(row[3] or "nan"))
    return found


def _time(text: str) -> float:
    """Seconds as they are, and a date as milliseconds since 1970."""
    return 1000 * datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() if "T" in text else float(text)
