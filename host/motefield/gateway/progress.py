"""What the sink logic knows of each mote's log. It is kept beside the readings, so a backup has both."""

import itertools
import math
import statistics
from collections.abc import Mapping

from ..sink.gaps import Progress, Stretch
from .database import Database


class StoredProgress(dict[int, Progress]):
    """It reads a mote's progress when that is first wanted, and holds only until another writes."""

    def __init__(self, database: Database, intervals_s: Mapping[int, float]) -> None:
        super().__init__()
        self._database = database
        self._intervals_s = intervals_s
        self._used: dict[int, Progress] = {}  # since the last save

    def __getitem__(self, node: int) -> Progress:
        progress = self._used[node] = super().__getitem__(node)
        return progress

    def __missing__(self, node: int) -> Progress:
        row = self._database.execute("SELECT progress FROM recovery WHERE node = ?", (node,)).fetchone()
        progress = self[node] = Progress.load(row[0]) if row else self._from_samples(node)
        return progress

    def _from_samples(self, node: int) -> Progress:
        """Readings may have been stored before the mote had recovery. Evenly spaced ones leave no gap."""
        progress = Progress()
        query = "SELECT boot, uptime_ms FROM samples WHERE node = ? AND source > 0 ORDER BY boot, uptime_ms"
        for boot, rows in itertools.groupby(self._database.execute(query, (node,)), lambda row: row[0]):
            uptimes_ms = [uptime_ms for _, uptime_ms in rows]
            spacings_ms = [late - early for early, late in itertools.pairwise(uptimes_ms)]
            widest_ms = 1.5 * min(
                1000 * self._intervals_s.get(node, math.inf), statistics.median(spacings_ms or [0])
            )
            stretches = [Stretch(uptimes_ms[0], uptimes_ms[0])]
            for uptime_ms in uptimes_ms[1:]:
                if uptime_ms - stretches[-1].last_ms > widest_ms:
                    stretches.append(Stretch(uptime_ms, uptime_ms))
                stretches[-1].last_ms = uptime_ms
            for stretch in stretches:
                progress.add(boot, stretch, 0)
        return progress

    def save(self) -> None:
        self._database.connection.executemany(
            "INSERT OR REPLACE INTO recovery VALUES (?, ?, ?)",
            [(node, len(progress.gaps()), progress.dump()) for node, progress in self._used.items()],
        )
        self._used.clear()
