"""A journey in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...files.naming import some_of
from ..causes import CAUSES
from .journey import Journey
from .tracer import Missed, Step

_MOST_NAMED = 6
_MISSES = {
    "collision": "collision",
    "sending": "sending",
    "asleep": "asleep",
    "off": "off or dead",
    "other_channel": "on another channel",
    "noise": "too weak against the noise",
    "extra_loss": "link.loss",
    "link_cut": "the link was cut",
    "sender_stopped": "the sender lost power",
}


def tell(journey: Journey) -> Iterator[str]:
    yield f"Node {journey.node}'s reading of time {journey.time}"
    for step in journey.steps:
        if step.cause != "unheard":  # that drop only says that a send is over
            yield f"{step.time_s:14.3f} s  node {step.node} {_action(step)}"
        if step.event == "sent":
            yield from (f"{'':20}{line}" for line in _reception(step, {step.next_hop, *journey.sinks}))
    last = [step for step in journey.steps if step.event != "logged"][-1]
    if journey.fate == "delivered":
        sends = sum(step.event == "sent" for step in journey.steps)
        delay_s = last.time_s - journey.steps[0].time_s
        yield f"Delivered after {delay_s:.3f} s and {sends} send{'s' * (sends != 1)}."
    elif journey.fate == "never_made":
        yield f"Never made: {journey.cause}."
    elif journey.fate == "queued":
        yield "Still queued when the run ended."
    else:
        meaning = CAUSES.get(journey.cause or "")
        yield f"Lost at node {last.node}: {journey.cause}" + (f". {meaning}" if meaning else ".")


def _action(step: Step) -> str:
    return {
        "made": "made it",
        "skipped": "had no power when it was due",
        "sent": "sent it" + ("" if step.next_hop is None else f" towards node {step.next_hop}"),
        "crossed": "took it into its flash, to send on its other link",
        "dropped": f"dropped it: {step.cause}",
        "logged": f"logged: {step.cause!r}",
        "delivered": "passed it to the host",
        "held": "still holds it" + (f". {CAUSES[step.cause]}" if step.cause in CAUSES else ""),
    }[step.event]


def _reception(step: Step, important: set[int | None]) -> Iterator[str]:
    if step.heard:
        yield f"heard by {_names(step.heard, important)}"
    elif not step.missed:
        yield "no node was in range (a void)"
    by_reason = defaultdict(list)
    for miss in step.missed:
        by_reason[_reason(miss)].append(miss.node)
    for reason, nodes in by_reason.items():
        yield f"missed by {_names(nodes, important)}: {reason}"


def _reason(miss: Missed) -> str:
    reason = _MISSES.get(miss.reason, miss.reason)
    return reason if miss.rival is None else f"{reason} with node {miss.rival}"


def _names(nodes: Sequence[int], important: set[int | None]) -> str:
    return some_of(sorted(nodes, key=lambda node: (node not in important, node)), _MOST_NAMED)
