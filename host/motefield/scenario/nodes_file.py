"""The file of `--nodes`: where each node is."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..tables import POSITION_COLUMNS, read_positions, read_table
from .model import MOST_NODES

_LAST_ID = 64_999

_COLUMNS = {"id": ["node", "node_id", "mote", "mote_id"], "role": [], **POSITION_COLUMNS}


@dataclass(frozen=True)
class NodeRow:
    id: int
    x: float
    y: float
    depth_m: float
    role: str | None
    """In lower case."""
    line: int
    """For messages about this row."""


def read_nodes(path: str | Path, *, underwater: bool = False) -> list[NodeRow]:
    """The rows in order of id.

    `z` is height, the negative of depth. Under water nothing has a height, so there it may have either sign.
    """
    table = read_table(path, _COLUMNS, ["id"], most_rows=MOST_NODES)
    ids = table.integers("id", 0, _LAST_ID)
    table.refuse_repeats("id", ids)
    places = read_positions(table)
    depths = np.zeros(len(table)) if places.z is None else 0.0 - places.z
    if underwater and depths.min() < 0:
        if depths.max() > 0:
            problem = "is above the surface. Give depth_m, from 0 at the surface downwards."
            raise table.error(int(depths.argmin()), "depth_m" if "depth_m" in table else "z", problem)
        depths = abs(depths)
    roles = [role.lower() or None for role in table.cells.get("role", [""] * len(table))]
    rows = map(NodeRow, ids, places.x.tolist(), places.y.tolist(), depths.tolist(), roles, table.lines)
    return sorted(rows, key=lambda row: row.id)
