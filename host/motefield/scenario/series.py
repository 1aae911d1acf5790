"""The file of `--series`: recorded readings, laid on a grid of slots for motes to replay."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..tables import Table, Times, read_table, read_times

MOST_QUANTITIES = 16
MOST_VALUES = 20_000_000  # nodes x slots x quantities
MOST_COUNT = 2**29 - 1  # stays a small integer on a 32-bit board once its sign is folded in
MOST_DECIMALS = 12
MOST_SLOTS_MOVED = 3

Integers = NDArray[np.int64]

_FAILED = np.iinfo(np.int32).min
_COLUMNS = {
    "time": ["time_s", "timestamp", "datetime", "time_utc", "seconds", "t"],
    "date": [],
    "node": ["node_id", "mote", "mote_id", "sensor", "sensor_id", "station", "device", "id"],
}


@dataclass(frozen=True)
class Series:
    """A `node` argument is an index into `nodes`; a `slot` runs from 0 to `slots` - 1."""

    step_s: float
    slots: int
    nodes: tuple[str, ...]
    """Names in natural order: 1, 2, 10."""
    quantities: tuple[tuple[str, ...], ...]
    """The sensors that each node has, in alphabetical order."""
    decimals: dict[str, int]
    """A quantity's value is its count / 10 ** decimals."""
    counts: dict[str, NDArray[np.int32]]
    """For each quantity, by node and slot."""
    times: Times
    """By node and slot: the row's own time, or in a gap the slot's."""

    def value(self, node: int, slot: int, quantity: str) -> int | None:
        """The count, or None for a failed read."""
        count = int(self.counts[quantity][node, slot])
        return None if count == _FAILED else count

    def values(self, node: int, slot: int) -> list[int | None]:
        """One sample: a count for each of `quantities[node]`."""
        return [self.value(node, slot, quantity) for quantity in self.quantities[node]]

    def time_text(self, node: int, slot: int) -> str:
        return self.times.text(int(self.times.microseconds[node, slot]))


def read_series(path: str | Path) -> Series:
    table = _join_date_and_time(read_table(path, _COLUMNS, ["node"], keep_others=True))
    times = read_times(table, "time")
    values = _read_quantities(table)
    rows_of = _rows_by_node(table, times.microseconds, values)
    step = _usual_step(table, [times.microseconds[rows] for rows in rows_of.values()], times.dated)

    # Each node keeps its own offset within the step, so motes that sample in turn all lie on the grid.
    common = _commonest(times.microseconds[np.concatenate(list(rows_of.values()))] % step)
    offsets, slots_of = [], []
    for rows in rows_of.values():
        offset = common + _commonest((times.microseconds[rows] - common + step // 2) % step) - step // 2
        offsets.append(offset)
        slots_of.append(_place(table, rows, times.microseconds[rows] - offset, step))
    first = min(int(slots.min()) for slots in slots_of)
    length = max(int(slots.max()) for slots in slots_of) - first + 1
    if length * len(rows_of) * len(values) > MOST_VALUES:
        raise table.error(
            int(abs(times.microseconds - np.median(times.microseconds)).argmax()),
            "time",
            f"makes the series {length:,} steps of {step / 1e6:g} s long, past the limit of "
            f"{MOST_VALUES:,} values for all nodes. Correct that time, or use a part of the series.",
        )

    moments = np.array(offsets)[:, None] + (first + np.arange(length)) * step
    decimals = {name: _decimals(table, name, column) for name, column in values.items()}
    counts = {name: np.full(moments.shape, _FAILED, np.int32) for name in values}
    for node, (rows, slots) in enumerate(zip(rows_of.values(), slots_of, strict=True)):
        moments[node, slots - first] = times.microseconds[rows]
        for name, column in values.items():
            scaled = np.rint(column[rows] * 10 ** decimals[name])
            counts[name][node, slots - first] = np.nan_to_num(scaled, nan=_FAILED)
    quantities = tuple(
        tuple(name for name in values if (counts[name][node] != _FAILED).any())
        for node in range(len(rows_of))
    )
    times = replace(times, microseconds=moments)
    return Series(step / 1e6, length, tuple(rows_of), quantities, decimals, counts, times)


def _join_date_and_time(table: Table) -> Table:
    """Whole times under `time`, whether the file has a time, a date, or one beside the other."""
    if "date" not in table:
        if "time" not in table:
            raise InputError(f"{table.path}: no column time. Add one, holding seconds or dates.")
        return table
    cells = table.cells["date"]
    if "time" in table:
        if not re.match(r"\d\d?:\d\d", table.cells["time"][0]):
            return table
        cells = [
            f"{date} {time}" for date, time in zip(table.names("date"), table.names("time"), strict=True)
        ]
    return replace(table, cells=table.cells | {"time": cells}, titles={"time": "date"} | table.titles)


def _read_quantities(table: Table) -> dict[str, NDArray[np.float64]]:
    """Each further column that holds numbers. Columns of words, such as notes, are left out."""
    names = sorted(name for name in table.cells if name not in _COLUMNS and table.is_numeric(name))
    columns = {name: table.numbers(name, blanks=True) for name in names}
    values = {name: column for name, column in columns.items() if not np.isnan(column).all()}
    if not 1 <= len(values) <= MOST_QUANTITIES:
        raise InputError(
            f"{table.path}: {len(values)} columns of numbers beside time and node. "
            f"Give from 1 to {MOST_QUANTITIES}, one for each quantity, such as temperature_c."
        )
    return values


def _rows_by_node(
    table: Table, moments: Integers, values: dict[str, NDArray[np.float64]]
) -> dict[str, Integers]:
    """Each node's rows in time order. Rows of one node and time merge into the first, within `values`."""
    first: dict[str, dict[int, int]] = {}
    for row, (node, moment) in enumerate(zip(table.identities("node"), moments.tolist(), strict=True)):
        kept = first.setdefault(node, {}).setdefault(moment, row)
        if kept == row:
            continue
        for name, column in values.items():
            if np.isnan(column[kept]):
                column[kept] = column[row]
            elif not np.isnan(column[row]) and column[row] != column[kept]:
                problem = (
                    f"differs from line {table.lines[kept]}, which has the same node and time. Remove one "
                    "row or, if the clocks went back, give the times a zone such as +01:00."
                )
                raise table.error(row, name, problem)
    rows_of = {
        node: np.array([row for _, row in sorted(first[node].items())])
        for node in sorted(first, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    }
    filled = np.isfinite(list(values.values())).sum(axis=0)
    return {node: rows for node, rows in rows_of.items() if filled[rows].any()}


def _commonest(values: Integers) -> int:
    """The smallest of the most frequent values."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _typical(gaps: Integers) -> int:
    """The commonest gap or, where the clock jitters, the roundest number near the mean of the usual gaps."""
    commonest = _commonest(gaps)
    if 2 * (gaps == commonest).sum() > len(gaps):
        return commonest
    middle = np.sort(gaps)[(len(gaps) - 1) // 2]
    usual = gaps[abs(gaps - middle) <= middle / 4]
    mean, doubt = usual.mean(), np.ptp(usual) / np.sqrt(len(usual))
    rounded = (round(mean / unit) * unit for unit in (60_000_000, 1_000_000, 1000, 1))
    return next(int(step) for step in rounded if step and abs(step - mean) <= max(doubt, 0.5))


def _usual_step(table: Table, moments: list[Integers], dated: bool) -> int:
    gaps = [np.diff(own) for own in moments]
    if not sum(map(len, gaps)):
        raise InputError(f"{table.path}: no node has two different times. Give at least two rows for a node.")
    step = _typical(np.concatenate(gaps))
    quickest = min((_typical(own) for own in gaps if len(own) >= 10), default=step)
    step = quickest if quickest < 0.75 * step else step
    if not dated and step < 500_000 and 36_526e6 < moments[0][0] < 55_000e6:
        raise table.error(0, "time", "looks like a spreadsheet's day number. Format the column as dates.")
    return step


def _place(table: Table, rows: Integers, moments: Integers, step: int) -> Integers:
    """Each row's slot. The row nearest to a slot has it, and the others take the nearest free one."""
    slots = (moments + step // 2) // step
    if np.diff(slots).all():
        return slots
    order = np.argsort(abs(moments - slots * step), kind="stable")
    winners = order[np.unique(slots[order], return_index=True)[1]]
    taken = set(slots.tolist())
    for at in np.setdiff1d(order, winners):
        near = range(slots[at] - MOST_SLOTS_MOVED, slots[at] + MOST_SLOTS_MOVED + 1)
        free = [(abs(slot * step - moments[at]), slot) for slot in near if slot not in taken]
        if not free:
            problem = f"is off the usual step of {step / 1e6:g} s, with no free slot near. Remove the row."
            raise table.error(int(rows[at]), "time", problem)
        slots[at] = min(free)[1]
        taken.add(int(slots[at]))
    return slots


def _decimals(table: Table, name: str, column: NDArray[np.float64]) -> int:
    """The fewest decimals that hold every value, or the most that a mote can."""
    known = column[~np.isnan(column)]
    fitting = [places for places in range(MOST_DECIMALS + 1) if abs(known).max() * 10**places <= MOST_COUNT]
    if not fitting:
        problem = f"is beyond the limit of {MOST_COUNT:,}. Use a larger unit, or remove the column."
        raise table.error(int(np.nanargmax(abs(column))), name, problem)
    for places in fitting:
        if np.allclose(known.round(places), known, rtol=1e-13, atol=0):
            return places
    logging.getLogger(__name__).warning("%s: %s is rounded to %d decimals.", table.path, name, fitting[-1])
    return fitting[-1]
