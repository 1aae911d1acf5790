"""What a sweep compares: each measure's name, which way is better, and the values that it can have."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

from ..report.quantities import quantity
from .results import Metric
from .statistics import Estimate


class Measure(NamedTuple):
    metric: Metric
    better: Literal["higher", "lower", ""] = ""
    least: float = 0
    most: float = math.inf
    meaning: str = ""

    def possible(self, estimate: Estimate) -> Estimate:
        """The interval without the part where no mean can lie. It holds the true mean as often as before."""
        return _within(estimate, self.least, self.most)

    def possible_difference(self, estimate: Estimate) -> Estimate:
        return _within(estimate, self.least - self.most, self.most - self.least)


def _within(estimate: Estimate, least: float, most: float) -> Estimate:
    if estimate.low is None or estimate.high is None:
        return estimate
    return replace(estimate, low=max(estimate.low, least), high=min(estimate.high, most))


def _quotient(top: str, bottom: str, scale: float = 1) -> Metric:
    return lambda row: scale * row[top] / row[bottom] if row[bottom] else None


DELIVERY = "Delivery (%)"
HEADLINE = {
    DELIVERY: Measure(_quotient("delivered", "due", 100), "higher", most=100, meaning="Of the readings due."),
    "Dead nodes": Measure("dead_nodes", "lower"),
    "Unreachable nodes": Measure("unreachable", "lower"),
}
USUAL = {
    "Mean delay (s)": Measure("mean_delay_s", "lower", meaning="From sensor to sink."),
    "Energy (J)": Measure("energy_j", "lower", meaning="Of all the nodes on batteries."),
    "Energy per delivered reading (J)": Measure(_quotient("energy_j", "delivered"), "lower"),
    "Transmissions": Measure("transmissions", "lower"),
    "Battery days of the busiest mote": Measure("least_battery_days", "higher"),
    "Time to the first death (s)": Measure("first_death_s", "higher"),
    "Delivered before delivery fell under 80%": Measure("delivered_at_80pct", "higher"),
}

# What only some runs measure. The sweep's rows and its JSON know these by their keys.
_FURTHER = {
    "utilisation": ("Utilisation", "higher", 1, "The share of cells that delivered a packet."),
    "urgent_access": ("Urgent access", "higher", 1, "The share of the most urgent packets that got a cell."),
    "busy_cells": ("Busy cells", "", 1, "The share of cells in which some mote sent."),
    "collided_cells": ("Collided cells", "lower", 1, "The share of cells in which several motes sent."),
    "conflict": ("Motes left waiting", "", math.inf, "Those with a packet and no cell, in a period."),
    "least_conflict_ratio": ("Periods with the least conflict", "", 1, "As a share of all periods."),
    "priority_weight": ("Priority weight", "lower", 1, "0 if the most urgent win, and 1 if the least do."),
    "starved_motes": ("Starved motes", "lower", math.inf, "With under a tenth of a fair share of cells."),
    "prr": ("Packet reception ratio", "higher", 1, "The share of broadcasts that neighbours received."),
    "collision_ratio": ("Collision ratio", "lower", 1, "The share of broadcasts that shared a cell."),
    "update_delay_s": ("Update delay (s)", "lower", math.inf, "Between two frames from one neighbour."),
    "stale_pairs": ("Stale pairs", "lower", 1, "The share of neighbours unheard for 5 periods."),
    "sending_share": ("Sending share", "", 1, "The share of periods in which a mote sent."),
    "measured_share": ("Measured share", "", 1, "Of the values delivered. The sink predicted the rest."),
    "mean_fix_error_m": ("Mean fix error (m)", "lower", math.inf, "From a tag's estimate to its place."),
    "fixes_within_radius": ("Fixes within their radius", "", 1, "As a share of all fixes."),
    "recovered": ("Recovered readings", "", math.inf, "Those that came from motes' logs."),
    "never_made": ("Readings never made", "", math.inf, "Those due while their mote was dead or off."),
    "mean_ma": ("Mean current (mA)", "lower", math.inf, "Of the busiest mote."),
    "median_mean_ma": ("Median current (mA)", "lower", math.inf, "Among the motes on batteries."),
    "worst_alarm_delay_s": ("Worst alarm delay (s)", "lower", math.inf, "From the sample to the sink."),
}


def further(key: str, values: list[float | None]) -> Measure:
    """Of a key that we do not know, only that it is never negative if no run's value was."""
    if key in _FURTHER:
        _, better, most, meaning = _FURTHER[key]
        return Measure(key, better, 0, most, meaning)  # type: ignore[arg-type]
    return Measure(key, least=-math.inf if any(value and value < 0 for value in values) else 0)


def title(name: str) -> str:
    """A measure's name for people."""
    if name in _FURTHER:
        return _FURTHER[name][0]
    group, _, own = name.partition(".")
    if own and group in ("counters", "messages"):
        return f"{group[:-1].capitalize()} {own}"
    return name if " " in name or "." in name else str(quantity(name))
