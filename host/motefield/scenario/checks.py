"""What can only be checked across a scenario's sections. Each failure is a ValueError naming the cure."""

from typing import TYPE_CHECKING

from motecore.frame.packet import KEY_BYTES, MOST_OVERHEAD
from motecore.region import allowance
from motecore.security.link import OVERHEAD

if TYPE_CHECKING:
    from .plan import Member, Plan

_VALUE_BYTES = 3  # holds a million steps either side of zero


def check(plan: "Plan") -> None:
    _check_faults(plan)
    _check_traffic(plan)
    for slot in plan.scenario.slots():
        slot.check(plan)


def _check_faults(plan: "Plan") -> None:
    for number, fault in enumerate(plan.scenario.faults, 1):
        for node in (fault.node, fault.peer):
            if node is not None and node not in plan.by_id:
                raise ValueError(f"faults[{number}]: the field has no node {node}. Correct the id.")
        if fault.kind == "sink-offline" and fault.node is not None and plan.by_id[fault.node].role != "sink":
            raise ValueError(
                f'faults[{number}]: node {fault.node} is no sink. Use kind = "reboot" with for_s.'
            )


def _frame_bytes(plan: "Plan", member: "Member") -> int:
    """The size of a frame that carries one reading."""
    packet = MOST_OVERHEAD + 1 + _VALUE_BYTES * len(member.layout.quantities)
    packet = max(packet, KEY_BYTES + plan.scenario.traffic.payload_bytes)
    return plan.scenario.routing.head_bytes() + packet + OVERHEAD * plan.scenario.security.enabled


def _check_traffic(plan: "Plan") -> None:
    sources = [member for member in plan.members if member.is_source]
    if not sources:
        return
    size = max(_frame_bytes(plan, member) for member in sources)
    if size > plan.link.mtu:
        raise ValueError(
            f"a reading needs a frame of {size} bytes, and this link carries {plan.link.mtu}. "
            "Use fewer sensors a node, a smaller traffic.payload_bytes, or a faster link setting."
        )
    region = plan.scenario.link.region_core()
    if region is None or plan.scenario.aggregation.choice != "none":
        return
    _, refill_us = allowance(region["duty_ppm"], plan.link.airtime_us(plan.link.mtu))
    least_s = plan.link.airtime_us(size) / max(refill_us, 1)
    if plan.interval_s < least_s:
        raise ValueError(
            f"a reading every {plan.interval_s:g} s cannot fit the {region['duty_ppm'] / 1e4:g}% duty cycle. "
            f"Raise traffic.interval_s above {least_s:.1f}, or use a lower spreading factor."
        )
