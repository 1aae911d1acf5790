"""Maps each boot of each node to UTC, and improves stored times as it learns more.

A tie says that a node's clock showed an uptime at a time, give or take an error. Any other uptime of
that boot is placed from the ties on either side of it. A boot with no tie has no times.
"""

from typing import NamedTuple

from .database import STAMPED, Database

_FOREVER = 1 << 62
_WORTHWHILE_MS = 500  # a smaller gain is not worth a row, nor a smaller move a second MQTT message
_ONE_BOOT = "node = ? AND boot = ?"
_TIES = f"SELECT uptime_ms, time_ms, error_ms, run FROM ties WHERE {_ONE_BOOT}"


class Tie(NamedTuple):
    uptime_ms: int
    time_ms: int
    error_ms: int
    run: int | None = None  # the run of a gateway whose clock it rests on

    def carried(self, uptime_ms: int, drift: float) -> "Tie":
        """What follows for another uptime, if the clock's rate is within `drift` of true."""
        apart_ms = uptime_ms - self.uptime_ms
        return Tie(uptime_ms, self.time_ms + apart_ms, self.error_ms + round(drift * abs(apart_ms)), self.run)

    def agrees(self, other: "Tie") -> bool:
        """Of two for the same uptime: whether both can be right."""
        return abs(self.time_ms - other.time_ms) <= self.error_ms + other.error_ms


def between(before: Tie | None, after: Tie | None, uptime_ms: int, drift: float) -> Tie | None:
    """The best that the ties on either side say of an uptime."""
    if before is None or after is None:
        only = before or after
        return only and only.carried(uptime_ms, drift)
    if uptime_ms == before.uptime_ms:
        return before
    early, late = before.carried(uptime_ms, drift), after.carried(uptime_ms, drift)
    gap_ms = late.time_ms - early.time_ms
    if not early.agrees(late):  # the clock was worse than `drift`, or the host's was wrong for one of them
        share = (uptime_ms - before.uptime_ms) / (after.uptime_ms - before.uptime_ms)
        error_ms = abs(gap_ms) + max(early.error_ms, late.error_ms)
        return Tie(uptime_ms, early.time_ms + round(share * gap_ms), error_ms, late.run)
    # Weighing by error is interpolation where the ties are exact, and so takes out a steady drift.
    share = early.error_ms / max(early.error_ms + late.error_ms, 1)
    low = max(early.time_ms - early.error_ms, late.time_ms - late.error_ms)
    high = min(early.time_ms + early.error_ms, late.time_ms + late.error_ms)
    time_ms = min(max(early.time_ms + round(share * gap_ms), low), high)
    return Tie(uptime_ms, time_ms, max(time_ms - low, high - time_ms), (late if share > 0.5 else early).run)


class Clocks:
    """For one transaction. It gives out the revisions that tell a publisher what is new."""

    def __init__(self, database: Database, drift: float) -> None:
        self._database = database
        self._execute = database.execute
        self._drift = drift
        self._sides: dict[tuple[int, int], tuple[Tie | None, Tie | None]] = {}  # of the last uptime asked for
        self._revisions: dict[str, int] = {}

    def place(self, node: int, boot: int, uptime_ms: int) -> Tie | None:
        return between(*self._around(node, boot, uptime_ms), uptime_ms, self._drift)

    def tie(self, node: int, boot: int, new: Tie) -> None:
        """Keep a tie if it says something new, and improve the times that it bears on."""
        known = self.place(node, boot, new.uptime_ms)
        if known and known.agrees(new) and not _is_better(new.error_ms, known.error_ms):
            return
        self._execute("INSERT OR REPLACE INTO ties VALUES (?, ?, ?, ?, ?, ?)", (node, boot, *new))
        self._sides.pop((node, boot), None)
        before, after = (self._nearest_needed(node, boot, new, side) for side in (-1, 1))
        self._retime(node, boot, before.uptime_ms if before else 0, after.uptime_ms if after else _FOREVER)

    def shift(self, run: int, step_ms: int) -> None:
        """The host's clock has been wrong by this much for the whole of a run."""
        self._execute("UPDATE ties SET time_ms = time_ms + ? WHERE run = ?", (step_ms, run))
        self._sides.clear()
        query = "SELECT node, boot, min(uptime_ms) FROM ties WHERE run = ? GROUP BY node, boot"
        for node, boot, first_ms in self._execute(query, (run,)).fetchall():
            before = self._before(node, boot, first_ms - 1)
            self._retime(node, boot, before.uptime_ms if before else 0, _FOREVER, whatever_the_error=True)

    def revision(self, table: str) -> int:
        number = self._revisions[table] = (
            self._revisions.get(table) or self._database.last_revision(table)
        ) + 1
        return number

    def _around(self, node: int, boot: int, uptime_ms: int) -> tuple[Tie | None, Tie | None]:
        if sides := self._sides.get((node, boot)):
            before, after = sides
            if (not before or before.uptime_ms <= uptime_ms) and (not after or uptime_ms < after.uptime_ms):
                return sides
        sides = self._before(node, boot, uptime_ms), self._after(node, boot, uptime_ms)
        self._sides[node, boot] = sides
        return sides

    def _before(self, node: int, boot: int, uptime_ms: int) -> Tie | None:
        query = f"{_TIES} AND uptime_ms <= ? ORDER BY uptime_ms DESC LIMIT 1"
        row = self._execute(query, (node, boot, uptime_ms)).fetchone()
        return Tie(*row) if row else None

    def _after(self, node: int, boot: int, uptime_ms: int) -> Tie | None:
        query = f"{_TIES} AND uptime_ms > ? ORDER BY uptime_ms LIMIT 1"
        row = self._execute(query, (node, boot, uptime_ms)).fetchone()
        return Tie(*row) if row else None

    def _nearest_needed(self, node: int, boot: int, new: Tie, side: int) -> Tie | None:
        """The next tie on one side, once those that the new one betters everywhere are removed."""
        while old := (
            self._before(node, boot, new.uptime_ms - 1)
            if side < 0
            else self._after(node, boot, new.uptime_ms)
        ):
            rival = new.carried(old.uptime_ms, self._drift)
            if rival.error_ms > old.error_ms or not rival.agrees(old):
                return old
            self._execute(
                f"DELETE FROM ties WHERE {_ONE_BOOT} AND uptime_ms = ?", (node, boot, old.uptime_ms)
            )
        return None

    def _retime(
        self, node: int, boot: int, first_ms: int, last_ms: int, whatever_the_error: bool = False
    ) -> None:
        for table in STAMPED:
            rows = self._execute(
                f"SELECT rowid, uptime_ms, time_ms, time_error_ms, revision FROM {table} "
                f"WHERE {_ONE_BOOT} AND uptime_ms BETWEEN ? AND ?",
                (node, boot, first_ms, last_ms),
            )
            for row, uptime_ms, time_ms, error_ms, revision in rows.fetchall():
                now = self.place(node, boot, uptime_ms)
                assert now
                moved = time_ms is None or abs(now.time_ms - time_ms) > _WORTHWHILE_MS
                if time_ms is not None and not whatever_the_error and _is_better(error_ms, now.error_ms):
                    continue
                if moved or _is_better(now.error_ms, error_ms):
                    self._execute(
                        f"UPDATE {table} SET time_ms = ?, time_error_ms = ?, revision = ? WHERE rowid = ?",
                        (now.time_ms, now.error_ms, self.revision(table) if moved else revision, row),
                    )


def _is_better(error_ms: int, than_ms: int) -> bool:
    return 1.5 * error_ms + _WORTHWHILE_MS < than_ms
