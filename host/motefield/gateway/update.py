"""`motefield update`: makes a package and a ticket for each mote, and leaves them for the gateway."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from motecore.update import wire
from motecore.update.transfer import LARGEST_BYTES

from ..errors import InputError, RunError
from ..flash.build import Firmware
from ..flash.builds import Build, Builds
from ..flash.checking import check
from ..flash.nodes import firmware_for
from ..flash.package import Package, changes, pack
from ..flash.tickets import NO_PACKAGE, update_ticket
from ..protocols.upkeep import Update, answer_s, most_at_once, step_s
from ..scenario.files import load
from ..scenario.owner import Owner, read_owner
from ..scenario.plan import Plan
from ..scenario.project import project_folder, project_key
from .database import Database
from .latest import newest
from .layouts import Layouts
from .rollouts import OPEN, Ticket, is_halted, tickets

_LOOK_S = 0.25
_SENDS = 1.5  # of each chunk on each hop, where a fifth of all frames are lost
_MOST_TURNS = 6
_WAITS_S = 25  # for chunks, in each waking
_ERRANDS = 10  # tickets and reports of each mote. The busiest relay passes them on, or loses frames to them
_FOLLOWERS = 3  # that a busy relay serves apart


@dataclass(frozen=True)
class Forecast:
    """A rough one, for links that lose a fifth of their frames."""

    nodes: int
    package_bytes: int
    duration_s: float
    charge_mah: float  # of a busy relay
    battery_share: float


@dataclass(frozen=True)
class Rollout:
    """How each node stands: waiting, accepted, on trial, done, up to date, or why it has no new firmware."""

    states: dict[int, str]
    reasons: dict[int, str] = field(default_factory=dict)
    forecast: Forecast | None = None

    @property
    def is_open(self) -> bool:
        return any(state in OPEN for state in self.states.values())

    @property
    def has_failed(self) -> bool:
        return bool(set(self.states.values()) - {*OPEN, "done", "up to date", "shut out"})


def update(
    db: str | Path,
    scenario: str | Path,
    *,
    nodes: Iterable[int] = (),
    settings: Mapping[str, Any] | None = None,
    wait_s: float = 0,
    foretell: Callable[[Forecast], object] = lambda forecast: None,
) -> Rollout:
    """Send the project's code and settings to these nodes, or to all. It first runs `check`.

    The gateway carries on after this returns. Given again with nothing changed, it only follows that.
    """
    plan, folder, owner = open_project(scenario, settings)
    with Database(Path(db)) as database:
        check_same_field(database, plan)
        if problems := check(scenario, settings).problems:
            raise RunError("\n".join([*problems, "Nothing was sent."]))
        given = queue(database, plan, folder, owner, nodes, time.time())
        if given.forecast:
            foretell(given.forecast)
        return follow(database, "update", given, wait_s)


def open_project(scenario: str | Path, settings: Mapping[str, Any] | None) -> tuple[Plan, Path, Owner]:
    plan, folder = Plan(load(scenario, settings)), project_folder(scenario)
    if "update" not in plan.stack.layers:
        raise InputError(
            f"{plan.scenario.name}: its motes would take nothing more over the air. That needs "
            "security, health reports, recovery and update.enabled, and frames of 57 bytes or more."
        )
    project_key(folder, plan)  # which refuses a built-in scenario
    return plan, cast(Path, folder), read_owner(cast(Path, folder))


def check_same_field(database: Database, plan: Plan) -> None:
    if (held := database.scenario().identity) != plan.scenario.identity:
        raise InputError(
            f'{database.path} holds the field "{held}", not "{plan.scenario.identity}". Give that '
            "field's own scenario."
        )


def queue(
    database: Database, plan: Plan, folder: Path, owner: Owner, nodes: Iterable[int], now_s: float
) -> Rollout:
    chosen, builds, key = set(nodes) or set(plan.by_id), Builds(folder), project_key(folder, plan)
    before = {ticket.node: ticket for ticket in tickets(database, "update")}
    running = {node: firmware_of(database, node) for node in plan.by_id}
    states, reasons, needed, built = {}, {}, {}, dict[int, Firmware]()
    for node in sorted(chosen):
        built[node] = firmware_for(plan, node, key, folder=folder, owner=owner)
        if not (firmware := running[node]):
            states[node] = "unknown"
            reasons[node] = "it has not reported its firmware. If that is of the first release, flash it"
        elif found := changes(builds.find(node, firmware), Build.of(built[node])):
            needed[node] = found
        else:
            states[node] = "up to date"
    unfinished = {node: ticket for node, ticket in before.items() if ticket.state in OPEN and node in running}
    carries_on = {node: built[node].hash for node in needed} == {
        node: ticket.firmware for node, ticket in unfinished.items() if not ticket.withdraws
    }
    if carries_on and not is_halted(list(before.values())):
        return Rollout(states, reasons)

    package = pack(needed, _chunk_bytes(plan, builds, running))
    if len(package.pages) > LARGEST_BYTES:
        raise InputError(f"this update takes {len(package.pages):,} bytes, and motes take {LARGEST_BYTES:,}.")
    for node in needed:
        builds.keep(built[node])
    with database.transaction():
        number = begin(database, "update", folder, owner, now_s)
        database.execute("UPDATE rollouts SET package = iif(number = ?, ?, NULL)", (number, package.pages))
        for place, node in enumerate(_in_turn(database, plan, {*needed, *unfinished})):
            name, firmware = (package.name, built[node].hash) if node in needed else (NO_PACKAGE, "00" * 8)
            hashes = bytes.fromhex(running[node] or ""), bytes.fromhex(firmware)
            ticket = update_ticket(owner.key_of(plan.scenario.identity, node), number, name, *hashes)
            database.execute(
                "INSERT INTO tickets VALUES ('update', ?, ?, ?, ?, 'waiting')", (node, number, place, ticket)
            )
            layout = plan.by_id[node].layout
            Layouts(database, plan).learn(node, [(layout, plan.stack.aggregation.code_bytes(layout))])
    return Rollout(states, reasons, _forecast(database, plan, package, len(needed)) if needed else None)


def begin(database: Database, kind: str, folder: Path, owner: Owner, now_s: float) -> int:
    """Start a rollout in place of the last of its kind. Returns its number."""
    number = owner.next_number(database.number("SELECT max(number) FROM rollouts"))
    owner.save(folder)
    database.execute("INSERT INTO rollouts VALUES (?, ?, ?, NULL)", (number, kind, round(1000 * now_s)))
    database.execute("DELETE FROM tickets WHERE kind = ?", (kind,))
    return number


def follow(database: Database, kind: str, given: Rollout, wait_s: float) -> Rollout:
    end_s = time.monotonic() + wait_s
    while True:
        now = standing(database, kind)
        if (
            not given.forecast and kind == "update"
        ):  # an earlier failure is no news of a mote that needs nothing
            now = Rollout(
                {node: state for node, state in now.states.items() if node not in given.states}, now.reasons
            )
        states = dict(sorted((given.states | now.states).items()))
        reasons = {
            node: why
            for node, why in (now.reasons | given.reasons).items()
            if states.get(node) != "up to date"
        }
        found = Rollout(states, reasons, given.forecast)
        if not found.is_open or time.monotonic() >= end_s:
            return found
        time.sleep(_LOOK_S)


def standing(database: Database, kind: str) -> Rollout:
    found = [ticket for ticket in tickets(database, kind) if kind == "rekey" or not ticket.withdraws]
    halted = kind == "update" and is_halted(found)
    states = {one.node: "held back" if halted and one.state == "waiting" else one.state for one in found}
    reasons = {one.node: why for one in found if (why := _reason(database, one))}
    return Rollout(states, reasons)


def firmware_of(database: Database, node: int) -> str | None:
    """What a node last said that it runs. A sink's row from a gateway's start has it too."""
    row = newest(database, "health", "firmware", node)
    return row[0] if row else None


def _reason(database: Database, ticket: Ticket) -> str | None:
    if ticket.state in ("failed", "reverted"):
        row = newest(database, "faults", "text", ticket.node, "kind = 'update'")
        return row[0] if row else None
    if ticket.state == "refused":
        return "it runs other firmware than it last reported, or was flashed with another owner.key"
    return "it has had a later ticket, from another copy of the project" if ticket.state == "stale" else None


def _chunk_bytes(plan: Plan, builds: Builds, running: Mapping[int, str | None]) -> int:
    """Both the old firmware and the new carry the package, and either may have the shorter frames."""
    found = (builds.find(node, firmware) for node, firmware in running.items() if firmware)
    old = [build.config["node"]["update"]["chunk_bytes"] for build in found if build]
    return int(min([cast(Update, plan.stack.layers["update"]).chunk_bytes, *old]))


def _hops(database: Database, plan: Plan) -> dict[int, int]:
    """By the next hops that motes last reported."""
    next_hops = {node: (newest(database, "health", "next_hop", node) or [None])[0] for node in plan.by_id}
    hops = {}
    for node in plan.by_id:
        path = [node]
        while (hop := next_hops.get(path[-1])) is not None and hop not in path:
            path.append(hop)
        hops[node] = max(len(path) - 1, 1)
    return hops


def _in_turn(database: Database, plan: Plan, nodes: set[int]) -> list[int]:
    """First a source that is near a sink, relays for none, and was heard lately. Sinks come last."""
    hops, heard = _hops(database, plan), database.heard_ms()
    relays = {(newest(database, "health", "next_hop", node) or [None])[0] for node in plan.by_id}

    def rank(node: int) -> tuple[bool, bool, int, bool, int]:
        member = plan.by_id[node]
        return (
            member.role == "sink",
            not member.is_source,
            hops[node],
            node in relays,
            -(heard.get(node) or 0),
        )

    return sorted(nodes, key=rank)


def _forecast(database: Database, plan: Plan, package: Package, nodes: int) -> Forecast:
    network, step, hops = plan.stack.network, step_s(plan.stack), _hops(database, plan)
    chunks = math.ceil(len(package.pages) / package.name[3])
    chunk_us = network.airtime_us(wire.CHUNK.size + min(len(package.pages), package.name[3]))
    air_s = _SENDS * chunks * chunk_us / 1e6
    share = network.allowed_us / 1e6 if network.allowed_us else 0.2  # of the time that a node gets to send
    # Neighbours that sleep ask a sink in turn, until it gathers them. Those that are
    # awake overhear.
    sinks, mean_hops = sum(member.role == "sink" for member in plan.members), fmean(hops.values())
    turns = list(hops.values()).count(1) / sinks if plan.stack.sleep else 2
    proven_s = plan.interval_s + 2 * step
    first_s = air_s / share + answer_s(plan.stack) + proven_s
    rest_s = min(max(turns - 1, 1), _MOST_TURNS) * air_s / share + 3 * max(hops.values()) * step + proven_s
    turn_s = plan.interval_s / 2 + (1 + mean_hops) * answer_s(plan.stack)
    rest_s = max(rest_s + answer_s(plan.stack), nodes / most_at_once(plan.stack) * turn_s)
    member = min(plan.members, key=lambda member: member.battery_j)
    power = plan.powers[member.board]
    # After its reboot, a mote that sleeps listens for a period or two.
    listens_s = (2 + _FOLLOWERS) * air_s + 2 * step if plan.stack.sleep or plan.stack.routing.round_s else 0
    relays_s = _SENDS * _ERRANDS * nodes * mean_hops / sinks * network.airtime_us(wire.UPDATE_BYTES) / 1e6
    joules = (_FOLLOWERS * air_s + relays_s) * power.send_w + (
        listens_s + _WAITS_S * rest_s / step * bool(plan.stack.sleep)
    ) * power.listen_w
    return Forecast(
        nodes=nodes,
        package_bytes=len(package.pages),
        duration_s=round(first_s + (nodes > 1) * (rest_s + proven_s)),
        charge_mah=round(joules / 3.6 / plan.boards[member.board].battery.nominal_v, 2),
        battery_share=joules / member.battery_j,
    )
