"""readings.csv and nodes.csv."""

import csv
import io
import math
from functools import cache
from pathlib import Path
from typing import TextIO

from ..boards.layout import value_text
from ..files.spreadsheet import inert
from ..sink import Reading
from .emulation import Emulation
from .reach import unreachable


class ReadingsWriter:
    """Writes each reading as it reaches the host, one row a quantity."""

    def __init__(self, emulation: Emulation, file: TextIO) -> None:
        self._emulation = emulation
        self._write = file.write
        self._columns = {  # for each of a node's quantities: the cells that name the two, and its decimals
            member.id: [
                (f"{member.id},{_cell(quantity)}", decimals)
                for quantity, decimals in zip(member.layout.quantities, member.layout.decimals, strict=True)
            ]
            for member in emulation.plan.members
        }
        self._guessed: tuple[int, str] | None = None  # the last node and time that had no final reading
        file.write("time,node,quantity,value,status\n")

    def __call__(self, reading: Reading) -> None:
        node, boot, uptime_ms, values, statuses, final, _, _ = reading
        time = self._emulation.time_text(node, boot, uptime_ms)
        if time is None:
            return
        if not final:
            if self._guessed == (node, time):  # its clock drifts across the rows of a series
                return
            self._guessed = node, time
        for (cells, decimals), value, status in zip(self._columns[node], values, statuses):  # noqa: B905
            self._write(f"{time},{cells},{value_text(value, decimals)},{status}\n")


@cache
def _cell(text: str) -> str:
    out = io.StringIO()
    csv.writer(out).writerow([inert(text)])
    return out.getvalue().removesuffix("\r\n")


def write_nodes(emulation: Emulation, path: Path) -> None:
    """Positions are those at the start, so the file can be given to `--nodes`."""
    plan, ledger = emulation.plan, emulation.ledger
    spent_j, days = emulation.medium.energy_j().sum(axis=1).tolist(), emulation.batteries.days()
    out_of_reach = unreachable(emulation)
    currents = emulation.batteries.columns()
    on_earth = any(member.degrees for member in plan.members)
    own = sorted({key for cells in plan.listed.values() for key in cells} - {"battery_j"})
    rows = [
        {
            "id": member.id,
            "name": inert(member.name),
            "role": member.role,
            "x": round(member.position[0], 3),
            "y": round(member.position[1], 3),
            "depth_m": round(member.position[2], 3),
            **(dict(zip(("lat", "lon"), member.degrees or (None, None), strict=True)) if on_earth else {}),
            **{key: plan.listed.get(member.id, {}).get(key) for key in own},
            "series_node": inert(plan.series.nodes[member.series_node])
            if plan.series and member.series_node is not None
            else None,
            "generated": ledger.generated_by_node[member.id],
            "delivered": ledger.delivered_by_node[member.id],
            "never_made": emulation.schedule.never_made(member, emulation.now_s),
            "energy_j": round(spent_j[member.index], 6),
            "battery_j": round(member.battery_j, 6) if member.battery_j < math.inf else None,
            "battery_days": days[member.index],
            **currents[member.index],
            "death_s": round(emulation.deaths[member.index], 3) if member.index in emulation.deaths else None,
            "unreachable": str(member.index in out_of_reach).lower(),
        }
        for member in plan.members
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
