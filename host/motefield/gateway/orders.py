"""Changing a running field's settings: orders wait in the database, and a gateway gives them to its sink."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from motecore.downlink import MOST_ORDERS

from ..errors import InputError
from ..scenario.aggregation import steps
from ..scenario.files import load
from ..scenario.plan import Member, Plan
from ..scenario.section import closest, microseconds
from ..sink.decoders.orders import order
from .database import Database

INTERVAL = "traffic.interval_s"
_BY_QUANTITY = ("aggregation.tolerance", "aggregation.alarm_low", "aggregation.alarm_high")
_PICKUP_S = 3.0  # a running gateway takes an order well within this
_LOOK_S = 0.1


@dataclass(frozen=True)
class Order:
    """`queued` until a gateway has given it to a sink; `refused` if the sink had no room for it."""

    id: int
    key: str
    value: float
    node: int | None
    state: Literal["queued", "refused", "sent", "confirmed"]
    confirmed: list[int]
    waiting: list[int]


def set_over_air(
    db: str | Path, settings: Mapping[str, Any], *, node: int | None = None, wait_s: float = 0
) -> list[Order]:
    """Order these settings, for one mote or all, and wait up to `wait_s` for every mote to confirm.

    Returns how they stand. With no settings, it returns how all the orders in force stand.
    """
    with Database(Path(db)) as database:
        plan = Plan(database.scenario())
        numbers = _queue(database, plan, settings, node) if settings else []
        started_s = time.monotonic()
        while True:
            orders = [found for found in standing(database, plan) if found.id in numbers or not numbers]
            states = {found.state for found in orders}
            patience_s = max(wait_s, _PICKUP_S) if "queued" in states else wait_s
            if states <= {"confirmed", "refused"} or time.monotonic() - started_s >= patience_s:
                return orders
            time.sleep(_LOOK_S)


def standing(database: Database, plan: Plan) -> list[Order]:
    """The orders that no later one overrides, oldest first."""
    versions = dict(database.execute("SELECT node, settings_version FROM nodes"))
    sinks_have = max((versions[member.id] for member in plan.members if member.role == "sink"), default=0)
    query = (
        "SELECT id, key, value, node, version, refused FROM orders AS old WHERE NOT EXISTS ("
        "SELECT 1 FROM orders WHERE id > old.id AND key = old.key AND (node IS NULL OR node = old.node) "
        "AND (old.refused OR NOT refused)) ORDER BY id"
    )
    orders = []
    for number, key, value, node, version, refused in database.execute(query).fetchall():
        motes = [member.id for member in _concerned(plan, key, node)]
        sent = version is not None and not refused and version <= sinks_have
        confirmed = [mote for mote in motes if sent and versions[mote] >= version]
        waiting = sorted(set(motes) - set(confirmed))
        if sent:
            orders.append(
                Order(number, key, value, node, "sent" if waiting else "confirmed", confirmed, waiting)
            )
        else:
            orders.append(Order(number, key, value, node, "refused" if refused else "queued", [], waiting))
    return orders


def in_force(orders: list[Order], node: int | None) -> dict[str, float]:
    """The settings that one mote has been ordered, or with None, every mote."""
    return {old.key: old.value for old in orders if old.node in (None, node) and old.state != "refused"}


def _queue(database: Database, plan: Plan, settings: Mapping[str, Any], node: int | None) -> list[int]:
    scenario = plan.scenario
    if scenario.downlink.choice == "none":
        raise InputError(
            f'{scenario.name} has downlink.protocol = "none". Flash its motes with the settings.'
        )
    if node is not None and node not in plan.by_id:
        raise InputError(f"--node {node}: {scenario.name} has no such node. Correct the id.")
    for key, value in settings.items():
        _check(plan, key, value, node)
    with database.transaction():
        # The field must be one that could have been flashed: within its duty cycle, say.
        Plan(load(scenario, in_force(standing(database, plan), node) | dict(settings)))
        query = (
            "INSERT INTO orders (given_ms, key, value, node, air_name, air_value) VALUES (?, ?, ?, ?, ?, ?)"
        )
        now_ms = round(1000 * time.time())
        rows = [
            (now_ms, key, value, node, *_on_air(plan, key, value, node)) for key, value in settings.items()
        ]
        numbers = [database.execute(query, row).lastrowid or 0 for row in rows]
        if sum(found.state != "refused" for found in standing(database, plan)) > MOST_ORDERS:
            raise InputError(
                f"motes keep {MOST_ORDERS} orders, and this would be more. "
                "Set a key for all motes, which replaces the orders for single ones."
            )
    return numbers


def _check(plan: Plan, key: str, value: object, node: int | None) -> None:
    keys = [
        INTERVAL,
        *(f"{table}.{quantity}" for table in _BY_QUANTITY for quantity in plan.scenario.sensors),
    ]
    if key not in keys:
        raise InputError(f"{key} cannot be set over the air. {closest(key, keys)}")
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{key}={value}: give a number, with a point for decimals.")
    if key != INTERVAL and plan.scenario.aggregation.scheme == "none":
        raise InputError(
            f'{key} would do nothing: with aggregation.scheme = "none" every reading is sent exactly and '
            'at once. Flash the motes with "elmda-plus".'
        )
    if not _concerned(plan, key, node):
        who = "no mote takes" if node is None else f"node {node} does not take"
        raise InputError(f"{key}: {who} such readings. Check the key and --node.")


def _concerned(plan: Plan, key: str, node: int | None) -> list[Member]:
    quantity = key.split(".", 2)[-1]
    return [
        member
        for member in plan.members
        if member.is_source
        and node in (None, member.id)
        and (key == INTERVAL or quantity in member.layout.quantities)
    ]


def _on_air(plan: Plan, key: str, value: float, node: int | None) -> tuple[str, int]:
    if key == INTERVAL:
        return "interval_us", microseconds(value)
    _, setting, quantity = key.split(".", 2)
    layout = _concerned(plan, key, node)[0].layout
    change = (
        f"{setting}.{quantity}",
        steps(layout, layout.quantities.index(quantity), value, setting == "alarm_low"),
    )
    order(1, *change)  # refuses what a frame cannot hold
    return change
