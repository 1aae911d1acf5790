"""Made-up inputs of any size for the benchmarks."""

import csv
import math
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from motefield.gateway.database import Database
from motefield.gateway.rollouts import tickets
from motefield.scenario.plan import Plan

_DAY_MS = 86_400_000
_HEARD_M = 600
_PIXEL_M = 10


def _level_dbm(distance_m: float) -> float:
    """About as in `vineyard`."""
    return -14 - 40 * math.log10(max(distance_m, 1))


def site(run_nodes: str) -> None:
    """Writes nodes.csv, links.csv, waypoints.csv and hills.tif for the places of a run's nodes."""
    import rasterio

    with open(run_nodes) as file:
        nodes = list(csv.DictReader(file))
    places = np.array([(float(node["x"]), float(node["y"])) for node in nodes]) + 500
    random = np.random.default_rng(1)
    listed = np.column_stack([places.round(1), [node["role"] for node in nodes]])
    np.savetxt("nodes.csv", listed, "%s", ",", header="x,y,role", comments="")
    links = [
        (3600 * hour, *ends, round(_level_dbm(math.dist(*places[list(pair)])) + random.normal(0, 1)))
        for pair in sorted(KDTree(places).query_pairs(_HEARD_M))
        for ends in (pair, pair[::-1])
        for hour in range(12)
    ]
    np.savetxt("links.csv", links, "%d", ",", header="time,from,to,rssi_dbm", comments="")
    tracks = [
        (600 * step, node, *(place + random.normal(0, 10, 2)))
        for node, place in enumerate(places)
        for step in range(20)
    ]
    np.savetxt("waypoints.csv", tracks, "%d", ",", header="time,id,x,y", comments="")
    width, height = (places.max(axis=0) // _PIXEL_M + 100).astype(int)
    y, x = np.mgrid[:height, :width]
    corner = rasterio.Affine(_PIXEL_M, 0, 500_000, 0, -_PIXEL_M, 5_000_000)
    with rasterio.open("hills.tif", "w", "GTiff", width, height, 1, "EPSG:32631", corner, "float32") as file:
        file.write((50 + 2 * np.sin(x / 31) * np.cos(y / 43)).astype("float32"), 1)


def database(path: str, plan: Plan, days: int) -> Database:
    """With every reading until now, and a health report a day. Each mote hears the four nearest."""
    made = Database(Path(path), "rwc")
    made.register(plan)
    interval_ms, now_ms = round(1000 * plan.interval_s), round(1000 * time.time())
    sizes = {"nodes": len(plan.members), "start": now_ms - days * _DAY_MS}

    def each(step_ms: int, statement: str) -> None:
        made.execute(
            f"WITH RECURSIVE steps(at) AS (SELECT {step_ms} UNION ALL SELECT at + {step_ms} FROM steps "
            f"WHERE at < {days * _DAY_MS}), rows AS (SELECT node, at, :start + at AS time, "
            f"at / {step_ms} * :nodes + node AS number FROM steps CROSS JOIN nodes) {statement}",
            sizes,
        )

    places = np.array([member.position for member in plan.members])
    metres, peers = np.array(KDTree(places).query(places, [2, 3, 4, 5]))
    with made.transaction():
        each(
            interval_ms,
            "INSERT INTO samples SELECT number, node, 1, at, time, 100, number, 1, NULL, NULL "
            "FROM rows WHERE node",
        )
        for sensor, quantity in enumerate(plan.scenario.sensors):
            query = "INSERT INTO measurements SELECT id, ?, ?, id % 977 / 100.0, 2, 'measured' FROM samples"
            made.execute(query, (sensor, quantity))
        each(
            _DAY_MS,
            "INSERT INTO health SELECT node, 1, at, time, 100, number, 0.9, iif(node, node / 8, NULL), 0, 0, "
            "'power_on', 4.0, '01234567', NULL, NULL FROM rows",
        )
        made.connection.executemany(
            "INSERT INTO neighbours SELECT node, boot, uptime_ms, ?, ? FROM health WHERE node = ?",
            [
                (int(peer), _level_dbm(distance_m), node)
                for node in range(len(places))
                for peer, distance_m in zip(peers[node], metres[node], strict=True)
            ],
        )
        made.execute("UPDATE nodes SET heard_ms = ?", (now_ms,))
    return made


def finish_update(database: Database) -> None:
    """As if every mote had taken it."""
    with database.transaction():
        for ticket in tickets(database, "update"):
            database.execute(
                "UPDATE health SET firmware = ? WHERE node = ?", (ticket.firmware[:8], ticket.node)
            )
        database.execute("UPDATE tickets SET state = 'done'")
