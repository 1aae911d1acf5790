"""Writes what the sink logic makes of a board's bytes into the database, each thing once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from ..boards import load_board
from ..console import Emitted
from ..errors import InputError
from ..scenario.plan import Plan
from ..sink import Command, Heard, Reading, Sink
from ..sink.decoders.alarms import Alarm
from ..sink.decoders.fixes import OwnFix, TagFix
from ..sink.decoders.health import Health
from ..sink.decoders.observations import Observation
from ..sink.decoders.orders import Confirmation
from ..sink.decoders.own import OwnMessage
from ..sink.decoders.recovery import Gone, Witnessed
from . import applied, reports
from .clocks import Clocks
from .database import Database
from .layouts import Layouts
from .progress import StoredProgress
from .ties import Tie

_AGE_ERROR = 0.001  # each holder of a packet rounds its age, by up to 0.025%
_USUAL_HOPS = 3  # an age leaves out the time that the packet was in flight
_ERASES = 2  # of a write to flash, which at each hop may hold up the send or the stamp on its arrival
_RETRIED_AT_ONCE = 1000


class Source(IntEnum):
    """How a sample is known. One from a better source replaces it."""

    FORECAST = 0
    AIR = 1
    LOG = 2


def check_storable(plan: Plan) -> None:
    scenario = plan.scenario
    if plan.stack.aggregation.means_only:
        raise InputError(
            f'{scenario.name}: aggregation.scheme = "{scenario.aggregation.scheme}" delivers only the means '
            'of clusters, so there are no readings to store. Flash the field with "elmda-plus" or "none".'
        )


class Recorder:
    """Call its methods inside `recording`. `counts` and `commands` are those of the latest one."""

    def __init__(self, database: Database, plan: Plan) -> None:
        self.database = database
        self.plan = plan
        self.counts: Counter[str] = Counter()
        self.commands: list[Command] = []
        self.layouts = Layouts(database, plan)
        with database.transaction():
            for member in plan.members:
                code_bytes = plan.stack.aggregation.code_bytes(member.layout)
                self.layouts.learn(member.id, [(member.layout, code_bytes)])
        self._sink = Sink(plan, self.layouts.find, endless=True)
        self._execute = database.execute
        boards = {name: load_board(name) for name in {member.board for member in plan.members}}
        busy_us = max(board.late_us + 1000 * _ERASES * board.timing.erase_ms for board in boards.values())
        hop_us = plan.link.reach_us + plan.link.airtime_us(plan.link.mtu) + busy_us
        self._flight_ms = 50 + round(_USUAL_HOPS * hop_us / 1000)
        self._gauged = {name for name, board in boards.items() if board.battery.pin is not None}
        self._drifts = {
            name: max(board.mcu.worst_clock_ppm, plan.scenario.field.clock_ppm) / 1e6
            for name, board in boards.items()
        }
        self._worst_drift = max(self._drifts.values())
        self.clocks = Clocks(database, self._drift)
        self._progress = StoredProgress(database, plan.intervals_s)
        self._left_at: tuple[int, int] | None = None  # the database's changes, as of our last commit
        if database.number("SELECT count(*) FROM runs WHERE NOT reviewed"):
            with self.recording():
                self.clocks.review()

    @contextmanager
    def recording(self) -> Iterator[None]:
        with self.database.transaction():
            if self.database.changes() != self._left_at:  # what was read before may no longer hold
                self.clocks = Clocks(self.database, self._drift)
                self._sink.progress = self._progress = StoredProgress(self.database, self.plan.intervals_s)
            self.counts, self.commands, self._left_at = Counter(), [], None
            yield
            self._progress.save()
            self.clocks.finish()
            changes = self.database.changes()
        self._left_at = changes

    def take(self, board: int, record: Emitted, source: Source = Source.AIR) -> None:
        """Store what a board emitted. Bytes that the sink logic refuses are kept as they are."""
        sink = self._sink
        arrival = self.clocks.by_host(board, record.boot, record.uptime_us // 1000)
        outputs = sink.feed(1000 * arrival.time_ms if arrival else 0, board, record.data)
        if sink.refused:
            reason, _ = sink.refused.popitem()
            row = board, record.boot, record.uptime_us, record.data, source, reason
            added = self._execute("INSERT OR IGNORE INTO refused VALUES (?, ?, ?, ?, ?, ?)", row).rowcount
            self.counts[reason] += added
        for output in outputs:
            if isinstance(output, Heard) and source == Source.AIR:
                applied.heard_from(self.database, output.node, output.boot)
            if isinstance(output, Reading):
                self.reading(output, source if output.final else Source.FORECAST)
            elif isinstance(output, Heard) and arrival and source == Source.AIR:
                self._heard(output, arrival)
            elif isinstance(output, TagFix | OwnFix):
                self.clocks.insert("positions", output.fix if isinstance(output, OwnFix) else output)
            elif isinstance(output, OwnMessage):
                self.clocks.insert("messages", output)
            elif isinstance(output, Alarm):
                self.clocks.insert("alarms", output)
            elif isinstance(output, Gone):
                self.counts["gone"] += self._execute(
                    "INSERT OR IGNORE INTO gone VALUES (?, ?, ?, ?)", output
                ).rowcount
            elif isinstance(output, Witnessed):
                self._execute(
                    "INSERT OR IGNORE INTO witnesses VALUES (?, ?, ?, ?, ?, ?, ?)", (*output, self._flight_ms)
                )
            elif isinstance(output, Health):
                member = self.plan.by_id.get(output.node)
                self.health(
                    output if member and member.board in self._gauged else output._replace(battery=None)
                )
            elif isinstance(output, reports.Report):
                reports.store(self.database, self.clocks, output)
            elif isinstance(output, Confirmation):
                self.confirmed(output.node, output.version)
                applied.confirm(self.database, output)
            elif isinstance(output, Observation):
                self._execute("INSERT INTO observations VALUES (?, ?, ?)", output)
            elif isinstance(output, Command):
                self.commands.append(output)

    def reading(self, reading: Reading, source: Source) -> None:
        identity, execute = reading[:3], self._execute
        query = "SELECT id, source FROM samples WHERE node = ? AND boot = ? AND uptime_ms = ?"
        if held := execute(query, identity).fetchone():
            sample, held_source = held
            if held_source >= source:
                self.counts["duplicates"] += 1
                return
            before = self._measurements(sample)
            execute("UPDATE samples SET source = ? WHERE id = ?", (source, sample))
            execute("DELETE FROM measurements WHERE sample = ?", (sample,))
            self._measure(sample, reading)
            changed = self._measurements(sample) != before
            if changed:
                execute(
                    "UPDATE samples SET revision = ? WHERE id = ?", (self.clocks.revision("samples"), sample)
                )
            self.counts["improved" if changed else "duplicates"] += 1
            return
        stamp = self.clocks.stamp(*identity)
        # The revision serves as an id that no deleted sample has had.
        sample = self.clocks.revision("samples")
        row = sample, *identity, *stamp[:2], sample, source, *stamp[2:]
        execute("INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._measure(sample, reading)
        execute(
            "UPDATE nodes SET newest_sample = ? WHERE node = ? "
            "AND coalesce((SELECT time_ms FROM samples WHERE id = newest_sample), 0) <= ?",
            (sample, reading.node, stamp.time_ms or 0),
        )
        self.counts["new"] += 1

    def health(self, health: Health) -> None:
        self.clocks.insert("health", health)
        self.confirmed(health.node, health.settings_version)
        applied.reported(self.database, health)

    def confirmed(self, node: int, version: int) -> None:
        query = (
            "UPDATE nodes SET settings_version = :version WHERE node = :node AND settings_version < :version"
        )
        self._execute(query, {"node": node, "version": version})

    def heard_at(self, node: int, time_ms: int) -> None:
        self._execute(
            "UPDATE nodes SET heard_ms = :time WHERE node = :node AND coalesce(heard_ms, 0) < :time",
            {"node": node, "time": time_ms},
        )

    def retry_refused(self) -> int:
        """Decode kept bytes again, for the scenario may have changed. Returns the readings gained."""
        last = gained = 0
        query = "SELECT rowid, * FROM refused WHERE rowid > ? ORDER BY rowid LIMIT ?"
        while rows := self._execute(query, (last, _RETRIED_AT_ONCE)).fetchall():
            with self.recording():
                for last, board, boot, uptime_us, data, source, _ in rows:
                    self._sink.feed(0, board, data)
                    if not self._sink.refused:
                        self.take(board, Emitted(0, boot, uptime_us, data), Source(source))
                        self._execute("DELETE FROM refused WHERE rowid = ?", (last,))
                    self._sink.refused.clear()
            gained += self.counts["new"]
        return gained

    def _heard(self, heard: Heard, arrival: Tie) -> None:
        self.heard_at(heard.node, arrival.time_ms)
        if heard.age_us is not None:
            age_ms = heard.age_us // 1000
            error_ms = arrival.error_ms + self._flight_ms + round((_AGE_ERROR + self._worst_drift) * age_ms)
            tie = Tie(heard.uptime_ms, arrival.time_ms - age_ms, error_ms, arrival.run)
            self.clocks.tie(heard.node, heard.boot, tie)

    def _drift(self, node: int) -> float:
        member = self.plan.by_id.get(node)
        return self._drifts[member.board] if member else self._worst_drift

    def _measure(self, sample: int, reading: Reading) -> None:
        layout = reading.layout or self.plan.by_id[reading.node].layout
        columns = zip(layout.quantities, reading.values, layout.decimals, reading.statuses, strict=True)
        self.database.connection.executemany(
            "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?)",
            [
                (sample, sensor, quantity, None if steps is None else steps / 10**decimals, decimals, status)
                for sensor, (quantity, steps, decimals, status) in enumerate(columns)
            ],
        )

    def _measurements(self, sample: int) -> list[tuple[object, ...]]:
        return self._execute("SELECT * FROM measurements WHERE sample = ?", (sample,)).fetchall()
