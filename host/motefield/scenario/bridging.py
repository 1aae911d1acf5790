"""A field of two media as two plans, each of one link. A bridge is a member of both."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from ..boards.layout import Layout
from ..files.section import Section
from ..protocols.bridge import Bridge
from ..protocols.member import Member
from .following import has_link
from .model import AboveSettings, Scenario
from .slots import LocateSettings, MacSettings, RoutingSettings

if TYPE_CHECKING:
    from .plan import Plan

_OF_THE_WATER = ("terrain", "sound_speed", "floor_m")


def tiers_of(plan: "Plan") -> list["Plan"]:
    """The field below and the one above. Raises ValueError, naming the key and the cure."""
    scenario, above = plan.scenario, plan.scenario.above
    bridges = [member for member in plan.members if member.role == "bridge"]
    if not (above and bridges):
        raise ValueError('a bridge needs both [above] and a node with role = "bridge". Add the other.')
    _check(plan, above, bridges)
    upper_members = [m for m in plan.members if above.holds(m.id, m.role)]
    lower_members = [
        _as_sink(m) if m.role == "bridge" else m
        for m in plan.members
        if m.role == "bridge" or not above.holds(m.id, m.role)
    ]
    upper = plan.part(_scenario_above(scenario, above), upper_members, plan.boards)
    halves = {member.board: plan.boards[member.board].below() for member in bridges}
    lower = plan.part(_scenario_below(scenario, upper), lower_members, plan.boards | halves)
    lower.stack.across, upper.stack.across = upper.stack, lower.stack
    upper.stack.layers["bridge"] = Bridge(upper.stack, Section())
    return [lower, upper]


def _as_sink(bridge: Member) -> Member:
    """Its sensors and its battery are the mote's."""
    return replace(
        bridge, role="sink", layout=Layout((), ()), is_source=False, battery_j=math.inf, guards_battery=False
    )


def _scenario_above(scenario: Scenario, above: AboveSettings) -> Scenario:
    """Custody needs routing that acknowledges, so the layers there are the defaults."""
    changes = {
        "board": above.board,
        "link": above.link,
        "power": above.power,
        "field": scenario.field.model_copy(update=dict.fromkeys(_OF_THE_WATER) | {"layout": "uniform"}),
        "routing": RoutingSettings(),
        "mac": MacSettings(),
        "locate": LocateSettings(),
    }
    if scenario.aggregation.scheme != "none":
        changes["aggregation"] = scenario.aggregation.model_copy(update={"clusters": False})
    return _either(scenario).model_copy(update=changes)


def _scenario_below(scenario: Scenario, upper: "Plan") -> Scenario:
    """It goes without a service that could not reach it."""
    lacking = {"recovery", "update"} - upper.stack.layers.keys()
    changes = {key: getattr(scenario, key).model_copy(update={"enabled": False}) for key in lacking}
    return _either(scenario).model_copy(update=changes)


def _either(scenario: Scenario) -> Scenario:
    return scenario.model_copy(update={"above": None, "faults": []})


def check_bridgeable(scenario: Scenario, above: AboveSettings) -> None:
    """It comes before the nodes are placed, so that the user mends nothing for a field that cannot be."""
    if scenario.link.file or above.link.file:
        raise ValueError("a field with a bridge takes no measured links. Leave out --links or link.file.")
    if above.link.model:
        raise ValueError("above.link.model: only the link below a bridge can be your own. Leave the key out.")
    if scenario.locate.method != "none":
        raise ValueError("locate.method: a field with a bridge cannot locate. Leave the key out.")
    if scenario.energy.model != "board":
        raise ValueError('energy.model: only a board file tells what two links draw. Set it to "board".')
    if above.link.kind == scenario.link.kind:
        raise ValueError(f"above.link: a bridge joins two media, and both are {above.link.kind}. Change one.")


def _check(plan: "Plan", above: AboveSettings, bridges: list[Member]) -> None:
    scenario = plan.scenario
    for node in set(above.nodes) - plan.by_id.keys():
        raise ValueError(f"above.nodes: the field has no node {node}. Correct the id.")
    if not any(member.role == "sink" for member in plan.members):
        raise ValueError("a bridge needs a sink above it. Set field.sinks = 1.")
    for member in bridges:
        board = plan.boards[member.board]
        if member.id in plan.tracks or any(node.library for node in scenario.nodes if node.id == member.id):
            raise ValueError(
                f"node {member.id} is a bridge, which takes no waypoints or library. Remove them."
            )
        if not (
            board.link_below
            and has_link(board, above.link.kind)
            and has_link(board.below(), scenario.link.kind)
        ):
            raise ValueError(
                f"node {member.id} bridges {scenario.link.kind} to {above.link.kind}, and a {board.name} "
                "cannot. Give above.bridge_board a board file with that [link_below] and [link]."
            )
