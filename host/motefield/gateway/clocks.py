"""Maps each boot of each node to UTC, and mends stored times as it learns more.

Ties are kept as the host's clock gave them. A boot with ties from two runs of that clock compares the runs,
and the verdict on each run corrects its ties as they are read. A boot that never met the sink is tied by a
neighbour's clock. With no tie at all it has no times, only the bounds that the boots around it set.
"""

import itertools
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .boots import Gap, confined, gaps
from .database import STAMPED, Database
from .host_clock import Exchange, HostClock
from .runs import Runs
from .ties import Sides, Stamp, Tie, between
from .verdicts import Comparison, Verdict

_FOREVER = 1 << 62
_WORTHWHILE_MS = 500  # a smaller gain is not worth a row, nor a smaller move a second MQTT message
_COMPARED = 4  # ties on each side of a new one
_ROWS_AT_ONCE = 10_000
_ONE_BOOT = "node = ? AND boot = ?"
_TIES = "SELECT uptime_ms, time_ms, error_ms, run FROM ties WHERE node = ?1 AND boot = ?2"
_BEFORE = f"{_TIES} AND uptime_ms <= ?3 ORDER BY uptime_ms DESC"
_AFTER = f"{_TIES} AND uptime_ms > ?3 ORDER BY uptime_ms"
_AROUND = f"SELECT * FROM ({_BEFORE} LIMIT 1) UNION ALL SELECT * FROM ({_AFTER} LIMIT 1)"
_SIGHTED = (
    "INSERT INTO sightings VALUES (?, ?, ?, ?, ?) ON CONFLICT (node, boot) DO UPDATE "
    "SET uptime_ms = excluded.uptime_ms, time_ms = excluded.time_ms, run = excluded.run "
    "WHERE excluded.time_ms - excluded.uptime_ms < time_ms - uptime_ms"
)
_STAMP = ", ".join(Stamp._fields)


class Clocks:
    """It keeps what it has read, so it holds only until another writes. `finish` ends each transaction.

    It gives out the revisions that tell a publisher what is new.
    `drift` gives the most by which a node's clock runs fast or slow.
    """

    def __init__(self, database: Database, drift: Callable[[int], float]) -> None:
        self.verdicts: dict[int, Verdict] = {}  # those that `finish` changed
        self._database = database
        self._execute = database.execute
        self._drift = drift
        self._runs = Runs(database)
        self._sides: dict[tuple[int, int], Sides] = {}  # of the last uptime asked for
        self._revisions: dict[str, int] = {}
        self._stale: dict[tuple[int, int], tuple[int, int]] = {}  # the uptimes that new ties bear on
        self._unordered: set[int] = set()
        self._now: Tie | None = None

    def stamp(self, node: int, boot: int, uptime_ms: int) -> Stamp:
        """For a new row."""
        sides = self._around(node, boot, uptime_ms)
        if not sides.before and not sides.after:
            self._unordered.add(node)
            if now := self._now:
                self._execute(_SIGHTED, (node, boot, uptime_ms, now.time_ms + now.error_ms, now.run))
        return sides.stamp(uptime_ms)

    def insert(self, table: str, record: Sequence[Any]) -> None:
        """Store a node, a boot, an uptime, and the table's columns between `revision` and the bounds."""
        stamp = self.stamp(*record[:3])
        row = *record[:3], *stamp[:2], self.revision(table), *record[3:], *stamp[2:]
        self._execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def drift(self, node: int) -> float:
        return self._drift(node)

    def by_host(self, node: int, boot: int, uptime_ms: int) -> Tie | None:
        """What the host's clock showed at an uptime, right or wrong."""
        return self._around(node, boot, uptime_ms).by_one_run(uptime_ms)

    def answered(self, clock: HostClock, exchange: Exchange, node: int, boot: int, uptime_ms: int) -> bool:
        """A board told the host its uptime. Returns whether the host's clock is set."""
        if run := clock.run_of(exchange, boot, uptime_ms):
            if self._runs.note(run, exchange.steady_ms):
                self._execute("UPDATE nodes SET heard_ms = ?1 WHERE heard_ms > ?1", (exchange.wall_ms,))
            self._now = Tie(uptime_ms, exchange.wall_ms, exchange.error_ms, run.name)
            self.tie(node, boot, self._now)
        return run is not None

    def tie(self, node: int, boot: int, new: Tie) -> None:
        """Keep a tie if it says something new of its run."""
        sides = self._around(node, boot, new.uptime_ms)
        before, after = sides.before, sides.after
        if before and before.run != new.run:
            before = self._near(node, boot, new.uptime_ms, -1, new.run)
        if after and after.run != new.run:
            after = self._near(node, boot, new.uptime_ms, 1, new.run)
        known = between(before, after, new.uptime_ms, self._drift(node))
        if known and known.agrees(new) and not _is_better(new.error_ms, known.error_ms):
            return
        self._execute("INSERT OR REPLACE INTO ties VALUES (?, ?, ?, ?, ?, ?)", (node, boot, *new))
        del self._sides[node, boot]
        before, after = (self._nearest_needed(node, boot, new, side) for side in (-1, 1))
        if not before or before.run != new.run or (after and after.run != new.run):
            self._compare(node, boot, new)
            self._unordered.add(node)
        first_ms, last_ms = self._stale.get((node, boot), (_FOREVER, 0))
        self._stale[node, boot] = (
            min(first_ms, before.uptime_ms if before else 0),
            max(last_ms, after.uptime_ms if after else _FOREVER),
        )

    def learnt_of_past(self, node: int) -> None:
        """An earlier boot of the node may have lasted longer than was known."""
        self._unordered.add(node)

    def review(self) -> None:
        """Weigh every tie, and date every row again."""
        for node, boot in self._execute("SELECT DISTINCT node, boot FROM ties").fetchall():
            ties = [Tie(*row) for row in self._execute(f"{_TIES} ORDER BY uptime_ms", (node, boot))]
            for earlier, tie in itertools.pairwise(ties):
                if earlier.run != tie.run:
                    self._compare(node, boot, tie)
            self._stale[node, boot] = 0, _FOREVER
        self._unordered.update(node for (node,) in self._execute("SELECT node FROM nodes"))
        self._execute("UPDATE runs SET reviewed = 1")

    def finish(self) -> None:
        """Draw the conclusions from what was learnt."""
        while self._tie_by_witnesses():
            pass
        found = {node: list(gaps(self._database, node)) for node in self._unordered}
        for node, node_gaps in found.items():
            for gap in node_gaps:
                self._compare_order(node, gap)
        self.verdicts = self._runs.judge()
        if self.verdicts:
            self._sides.clear()
            query = (
                "SELECT node, boot, min(uptime_ms), max(uptime_ms) FROM ties "
                "WHERE run IN (SELECT value FROM json_each(?)) GROUP BY node, boot"
            )
            for node, boot, first_ms, last_ms in self._execute(
                query, (json.dumps([*self.verdicts]),)
            ).fetchall():
                before, after = self._near(node, boot, first_ms - 1, -1), self._near(node, boot, last_ms, 1)
                span = before.uptime_ms if before else 0, after.uptime_ms if after else _FOREVER
                self._restamp(node, boot, *span, partial(self._placed, node, boot), exactly=True)
                self._unordered.add(node)
            self._unordered.update(node for (node,) in self._execute("SELECT node FROM sightings"))
        for (node, boot), span in self._stale.items():
            self._restamp(node, boot, *span, partial(self._placed, node, boot))
        for node in self._unordered:
            for gap in found.get(node) or gaps(self._database, node):
                if gap.untied:
                    self._confine(node, gap)
        self._stale, self._unordered, self._now = {}, set(), None

    def revision(self, table: str) -> int:
        number = self._revisions[table] = (
            self._revisions.get(table) or self._database.last_revision(table)
        ) + 1
        return number

    def _tie_by_witnesses(self) -> bool:
        """Where two boots were seen at one moment and one has ties, that ties the other. True if any was."""
        done = []
        for *moment, error_ms in self._execute("SELECT * FROM witnesses").fetchall():
            sides = moment[:3], moment[3:]
            ties = [self.by_host(*side) for side in sides]
            for (node, boot, uptime_ms), own, other in zip(sides, ties, reversed(ties), strict=True):
                if other and not own:
                    self.tie(node, boot, Tie(uptime_ms, other.time_ms, other.error_ms + error_ms, other.run))
            if any(ties):
                done.append((*moment[:2], *moment[3:5]))
        query = f"DELETE FROM witnesses WHERE {_ONE_BOOT} AND peer = ? AND peer_boot = ?"
        self._database.connection.executemany(query, done)
        return bool(done)

    def _placed(self, node: int, boot: int, uptime_ms: int) -> Stamp:
        return self._around(node, boot, uptime_ms).stamp(uptime_ms)

    def _around(self, node: int, boot: int, uptime_ms: int) -> Sides:
        sides = self._sides.get((node, boot))
        if sides is None or not sides.hold(uptime_ms):
            ties = [Tie._make(row) for row in self._execute(_AROUND, (node, boot, uptime_ms))]
            sides = self._sides[node, boot] = Sides(uptime_ms, ties, self._runs.verdict, self._drift(node))
        return sides

    def _near(self, node: int, boot: int, uptime_ms: int, side: int, run: int | None = None) -> Tie | None:
        """The last tie up to an uptime, or the first after it. With `run`, of that run if one is near."""
        ties = self._nearest(node, boot, uptime_ms, side, 1 if run is None else _COMPARED)
        return next((tie for tie in ties if run in (None, tie.run)), None)

    def _nearest(self, node: int, boot: int, uptime_ms: int, side: int, count: int) -> list[Tie]:
        rows = self._execute(f"{_BEFORE if side < 0 else _AFTER} LIMIT {count}", (node, boot, uptime_ms))
        return [Tie(*row) for row in rows]

    def _nearest_needed(self, node: int, boot: int, new: Tie, side: int) -> Tie | None:
        """The next tie on one side, once those of its run that the new one betters everywhere are removed."""
        while old := self._near(node, boot, new.uptime_ms - (side < 0), side):
            rival = new.carried(old.uptime_ms, self._drift(node))
            if old.run != new.run or rival.error_ms > old.error_ms or not rival.agrees(old):
                return old
            self._execute(
                f"DELETE FROM ties WHERE {_ONE_BOOT} AND uptime_ms = ?", (node, boot, old.uptime_ms)
            )
        return None

    def _compare(self, node: int, boot: int, new: Tie) -> None:
        for side in (-1, 1):
            for old in self._nearest(node, boot, new.uptime_ms, side, _COMPARED):
                if old.run and new.run and old.run != new.run:
                    then = old.carried(new.uptime_ms, self._drift(node))
                    ahead_ms, error_ms = new.time_ms - then.time_ms, new.error_ms + then.error_ms
                    self._runs.compare(Comparison(new.run, old.run, ahead_ms, error_ms), "board")

    def _compare_order(self, node: int, gap: Gap) -> None:
        if gap.before and gap.after:
            end = self.by_host(node, gap.before.number, gap.before.last_ms)
            start = self.by_host(node, gap.after.number, 0)
            if end and start and end.run and start.run and end.run != start.run:
                between_ms = int(sum(boot.last_ms for boot in gap.untied) * (1 - self._drift(node)))
                # By as much as the earlier clock is behind the later, time seems to have passed.
                spare_ms = start.time_ms + start.error_ms - between_ms - end.time_ms + end.error_ms
                self._runs.compare(Comparison(end.run, start.run, spare_ms, 0), "order")

    def _confine(self, node: int, gap: Gap) -> None:
        before, untied, after = gap
        ended_ms = self._placed(node, before.number, before.last_ms).limits()[0] if before else None
        resumed_ms = self._placed(node, after.number, 0).limits()[1] if after else None
        sightings = [self._sighting(node, boot.number) for boot in untied]
        for boot, bounds in confined(untied, ended_ms, resumed_ms, sightings, self._drift(node)):
            self._restamp(node, boot.number, 0, _FOREVER, bounds)

    def _sighting(self, node: int, boot: int) -> Tie | None:
        query = f"SELECT uptime_ms, time_ms, run FROM sightings WHERE {_ONE_BOOT}"
        for uptime_ms, time_ms, run in self._execute(query, (node, boot)).fetchall():
            if (most_ms := self._runs.verdict(run).limits()[1]) is not None:
                return Tie(uptime_ms, time_ms + most_ms, 0)
        return None

    def _restamp(
        self,
        node: int,
        boot: int,
        first_ms: int,
        last_ms: int,
        stamp_of: Callable[[int], Stamp],
        exactly: bool = False,
    ) -> None:
        for table in STAMPED:
            query = (
                f"SELECT rowid, uptime_ms, revision, {_STAMP} FROM {table} WHERE {_ONE_BOOT} "
                f"AND uptime_ms BETWEEN ? AND ? ORDER BY uptime_ms LIMIT {_ROWS_AT_ONCE}"
            )
            update = f"UPDATE {table} SET ({_STAMP}, revision) = (?, ?, ?, ?, ?) WHERE rowid = ?"
            from_ms: int | None = first_ms
            while from_ms is not None:
                rows = self._execute(query, (node, boot, from_ms, last_ms)).fetchall()
                for row, uptime_ms, revision, *held in rows:
                    old, new = Stamp(*held), stamp_of(uptime_ms)
                    if _is_news(old, new):
                        self._execute(update, (*new, self.revision(table), row))
                    elif new != old and (exactly or _is_better(new.time_error_ms, old.time_error_ms)):
                        self._execute(update, (*new, revision, row))
                from_ms = rows[-1][1] + 1 if len(rows) == _ROWS_AT_ONCE else None


def _is_better(error_ms: int | None, than_ms: int | None) -> bool:
    return error_ms is not None and than_ms is not None and 1.5 * error_ms + _WORTHWHILE_MS < than_ms


def _is_news(old: Stamp, new: Stamp) -> bool:
    """Whether someone who was told the old stamp should be told the new."""
    if abs((new.time_ms or 0) - (old.time_ms or 0)) > _WORTHWHILE_MS:
        return True
    if _is_better(old.time_error_ms, new.time_error_ms):
        return True
    if old[2:] == new[2:]:
        return False
    if [part is None for part in old] != [part is None for part in new]:
        return True
    gains_ms = (new.earliest_ms or 0) - (old.earliest_ms or 0), (old.latest_ms or 0) - (new.latest_ms or 0)
    width_ms = old.latest_ms - old.earliest_ms if old.earliest_ms and old.latest_ms else 0
    narrower = sum(gains_ms) > _WORTHWHILE_MS + width_ms // 10
    return narrower or min(gains_ms) < 0
