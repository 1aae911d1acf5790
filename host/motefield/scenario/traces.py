"""The file of `--links`: measured links as CSV or K7, or the levels in a gateway's database."""

import contextlib
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..channels.model import Floats
from ..channels.table import Integers
from ..errors import InputError
from ..files.sqlite import sqlite_uri
from ..files.tables import Table, read_table, read_times, tell

_LAST_ID = 64_999
_EVERY_CHANNEL = -1
_SQLITE_MARK = b"SQLite format 3\0"
_PROBE_S = 60  # a K7 sender's rows within this time are of one probe
_MOST_SPAN_S = 20 * 365 * 86400
_COLUMNS = {
    "from": ["src", "source", "sender", "tx", "from_id", "from_node"],
    "to": ["dst", "destination", "receiver", "rx", "to_id", "to_node"],
    "time": ["time_s", "datetime", "timestamp", "date_time", "t"],
    "pdr": ["prr", "delivery", "delivery_ratio"],
    "pdr_pct": ["prr_pct", "delivery_pct"],
    "rssi_dbm": ["rssi", "mean_rssi", "level_dbm", "level_db"],
    "loss_db": ["path_loss_db", "path_loss", "pathloss"],
    "channel": ["chan", "ch"],
}


@dataclass(frozen=True)
class Trace:
    """Rows by node id. Each holds until its link's next."""

    path: Path
    sender: Integers
    receiver: Integers
    time_s: Floats  # from the first row
    channel: Integers  # negative for every channel
    pdr: Floats | None = None
    level_db: Floats | None = None  # NaN where a row has none
    loss_db: Floats | None = None
    of_gateway: bool = False  # so that the nodes are the scenario's, though some may not be listed

    @property
    def ids(self) -> list[int]:
        return [int(node) for node in np.union1d(self.sender, self.receiver)]

    @property
    def period_s(self) -> float:
        """The last rows hold for as long as the briefest of the others. 0 if nothing changes."""
        order = np.lexsort((self.time_s, self.link_numbers()))
        gaps = np.diff(self.time_s[order])[np.diff(self.link_numbers()[order]) == 0]
        if not (gaps > 0).any():
            gaps = np.diff(np.unique(self.time_s))
        return float(self.time_s.max() + gaps[gaps > 0].min()) if len(gaps) else 0.0

    def link_numbers(self) -> Integers:
        """The same for the rows of one direction and channel."""
        return (self.channel << 32) + (self.sender << 16) + self.receiver

    def levels_db(self, source_db: float) -> Floats:
        """Of a frame at full power; NaN where the file does not say."""
        if self.loss_db is not None:
            return source_db - self.loss_db
        return np.full(len(self.sender), np.nan) if self.level_db is None else self.level_db

    def only(self, rows: NDArray[np.bool_] | Integers) -> "Trace":
        columns = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **cast(dict[str, Any], columns))

    def among(self, ids: Sequence[int]) -> "Trace":
        return self.only(np.isin(self.sender, ids) & np.isin(self.receiver, ids))


def read_trace(path: Path) -> Trace:
    try:
        with path.open("rb") as file:
            is_database = file.read(len(_SQLITE_MARK)) == _SQLITE_MARK
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return _from_database(path) if is_database else _from_table(read_table(path, _COLUMNS, ["from", "to"]))


def _from_table(table: Table) -> Trace:
    is_k7 = [table.titles.get(name) for name in ("time", "from", "to")] == ["datetime", "src", "dst"]
    totals = 0
    if is_k7:  # its rows without both ends are totals over many links
        whole = [row for row in range(len(table)) if table.cells["from"][row] and table.cells["to"][row]]
        if not whole:
            raise InputError(f"{table.path}: no row has both src and dst. Use a trace of single links.")
        totals, table = len(table) - len(whole), table.only(whole)
    sender, receiver = (np.array(table.integers(end, 0, _LAST_ID)) for end in ("from", "to"))
    if (sender == receiver).any():
        raise table.error(int((sender == receiver).argmax()), "to", "is the sender too. Remove the row.")
    given = [name for name in ("pdr", "pdr_pct", "rssi_dbm", "loss_db") if any(table.cells.get(name, ()))]
    if not given:
        raise InputError(f"{table.path}: it says nothing of the links. Add pdr, loss_db or rssi_dbm.")
    for one, other in (("pdr", "pdr_pct"), ("rssi_dbm", "loss_db")):
        if one in given and other in given:
            raise InputError(
                f"{table.path}: {table.titles[one]} and {table.titles[other]} say the same. Keep one."
            )
    pdr = _within(table, "pdr", 0, 1, "Give percentages in a column pdr_pct.") if "pdr" in given else None
    pdr = _within(table, "pdr_pct", 0, 100) / 100 if "pdr_pct" in given else pdr
    levels = {
        name: _within(table, column, low, high, blanks=pdr is not None)
        for name, column, low, high in (("level_db", "rssi_dbm", -200, 250), ("loss_db", "loss_db", 0, 400))
        if column in given
    }
    trace = Trace(
        table.path, sender, receiver, _times_s(table), _channels(table), pdr, **levels, of_gateway=False
    )
    if is_k7:
        trace = _from_the_start(trace)
    else:
        _refuse_second_opinions(table, trace, given)
    channels = ", ".join(map(str, np.unique(trace.channel[trace.channel >= 0])))
    facts = {
        "Links": f"{len(np.unique(trace.link_numbers())):,} among {len(trace.ids):,} nodes",
        "Values": " and ".join(repr(table.titles[name]) for name in given),
        "Time": f"{trace.period_s:,.0f} s, which repeat" if trace.period_s else "none, so they never change",
        "Channels": channels,
        "Left out": ", ".join(
            [*map(repr, table.unread.values()), *[f"{totals:,} rows of totals"] * bool(totals)]
        ),
    }
    tell(table.path, facts)
    return trace


def _within(
    table: Table, column: str, low: int, high: int, cure: str = "", *, blanks: bool = False
) -> Floats:
    values = table.numbers(column, blanks=blanks)
    if (wrong := (values < low) | (values > high)).any():
        raise table.error(
            int(wrong.argmax()), column, f"is not from {low} to {high}. {cure or 'Correct it.'}"
        )
    return values


def _times_s(table: Table) -> Floats:
    if not any(table.cells.get("time", ())):
        return np.zeros(len(table))
    microseconds = read_times(table, "time").microseconds
    time_s = (microseconds - microseconds.min()) / 1e6
    if time_s.max() > _MOST_SPAN_S:
        raise table.error(int(time_s.argmax()), "time", "is over 20 years after the first row. Check both.")
    return np.asarray(time_s, float)


def _channels(table: Table) -> Integers:
    channel = np.full(len(table), _EVERY_CHANNEL)
    if rows := [row for row, text in enumerate(table.cells.get("channel", ())) if text]:
        channel[rows] = table.only(rows).integers("channel", 0, 255)
    return channel


def _from_the_start(trace: Trace) -> Trace:
    """K7's senders are probed in turn. What the first probe of each found is taken to hold from the start."""
    _, probe = np.unique((trace.channel << 16) + trace.sender, return_inverse=True)
    first_s = np.full(probe.max() + 1, np.inf)
    np.minimum.at(first_s, probe, trace.time_s)
    by_time = np.argsort(trace.time_s, kind="stable")
    firsts = by_time[np.unique(trace.link_numbers()[by_time], return_index=True)[1]]
    time_s = trace.time_s.copy()
    time_s[firsts[time_s[firsts] <= first_s[probe[firsts]] + _PROBE_S]] = 0
    return replace(trace, time_s=time_s)


def _refuse_second_opinions(table: Table, trace: Trace, columns: list[str]) -> None:
    first: dict[tuple[int, float], int] = {}
    for row, key in enumerate(zip(trace.link_numbers().tolist(), trace.time_s.tolist(), strict=True)):
        if (earlier := first.setdefault(key, row)) != row:
            for column in columns:
                if table.cells[column][row] != table.cells[column][earlier]:
                    problem = f"differs from line {table.lines[earlier]}, of the same link. "
                    raise table.error(row, column, problem + "Keep one, or give each its own time.")


def _from_database(path: Path) -> Trace:
    """Nodes report only their best neighbours, so `both_ways` lets a link heard one way stand for both."""
    query = "SELECT neighbour, node, time_ms, level_dbm FROM levels WHERE neighbour != node ORDER BY time_ms"
    try:
        with contextlib.closing(sqlite3.connect(sqlite_uri(path.resolve(), "ro"), uri=True)) as database:
            has_levels = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'levels'").fetchone()
            rows = np.array(database.execute(query).fetchall() if has_levels else [], float)
    except (sqlite3.Error, ValueError) as error:
        raise InputError(f"{path}: {error}. Is it a gateway's database?") from None
    if not len(rows):
        raise InputError(
            f"{path}: it holds no link levels. They come with the health reports of motes whose radio "
            "measures them: flash the field again, and let the gateway run."
        )
    sender, receiver = rows[:, :2].astype(np.int64).T
    time_ms = rows[:, 2]
    time_s = np.nan_to_num(time_ms - np.nanmin(time_ms, initial=np.inf)) / 1000
    trace = Trace(path, sender, receiver, time_s, np.full(len(rows), _EVERY_CHANNEL), level_db=rows[:, 3])
    time_s[np.unique(trace.link_numbers(), return_index=True)[1]] = 0  # it was there before it was reported
    tell(path, {"Levels": f"{len(rows):,}, of {len(np.unique(trace.link_numbers())):,} links"})
    return replace(trace, of_gateway=True)


def both_ways(trace: Trace) -> Trace:
    """With a copy in reverse of each link that has rows for one direction only."""
    reverse = replace(trace, sender=trace.receiver, receiver=trace.sender)
    missing = np.flatnonzero(~np.isin(reverse.link_numbers(), trace.link_numbers()))
    joined = trace.only(np.concatenate([np.arange(len(trace.sender)), missing]))
    return replace(
        joined,
        sender=np.concatenate([trace.sender, reverse.sender[missing]]),
        receiver=np.concatenate([trace.receiver, reverse.receiver[missing]]),
    )
