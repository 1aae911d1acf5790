"""Runs a series through a field, and checks readings.csv against the series' own file."""

from collections import Counter
from dataclasses import dataclass, field

from common import rows_of

import motefield

KNOWN = ("measured", "confirmed")


@dataclass
class Audit:
    summary: dict
    rows: list
    replays: dict  # mote -> the series' node
    statuses: Counter = field(default_factory=Counter)
    worst: float = 0.0


def audit(series, settings, out, scenario="greenhouse"):
    """Fails if a value is invented, or if a slot has two rows."""
    summary = motefield.run(scenario, series=series, settings=settings, out=out).summary
    sensed = {(row["node"], float(row["time"])): row for row in rows_of(series)}
    replays = {node["id"]: node["series_node"] for node in rows_of(out / "nodes.csv")}
    found = Audit(summary, rows_of(out / "readings.csv"), replays)
    for row in found.rows:
        found.statuses[row["status"]] += 1
        assert (row["value"] == "") == (row["status"] == "unknown")
        if row["status"] in KNOWN:
            truth = sensed[replays[row["node"]], float(row["time"])][row["quantity"]]
            found.worst = max(found.worst, round(abs(float(row["value"]) - float(truth)), 9))
    assert len({(row["time"], row["node"], row["quantity"]) for row in found.rows}) == len(found.rows)
    assert "unaccounted" not in summary["lost"]
    return found


def in_office(emulation, role):
    """Asleep, heads next to the sink come first as transmit heads, and others as fusion heads."""
    states = {mote: mote.node.state() for mote in emulation.motes if mote.running}
    if not emulation.plan.stack.sleep:
        return [mote for mote, state in states.items() if state.get("cluster_role") == role]
    heads = [mote for mote, state in states.items() if state.get("followers")]
    heads.sort(
        key=lambda mote: (bool(states[mote]["next_hop"]) != (role == "fusion"), -states[mote]["followers"])
    )
    return heads


def faults_on_heads(settings, series, times_s):
    """At each time in turn: kill a fusion head, kill a transmit head, and reboot three motes."""
    faults = []
    for at_s, role in zip(times_s, ("fusion", "transmit", None), strict=True):
        scenario = motefield.load("greenhouse", settings | {"traffic.series": series, "faults": faults})
        emulation = motefield.Emulation(scenario)
        emulation.advance(at_s)
        if role:
            while not in_office(emulation, role):  # between two terms
                assert emulation.now_s < 1.4 * at_s
                emulation.advance(emulation.now_s + emulation.plan.interval_s)
            faults.append(
                {"kind": "kill", "at_s": emulation.now_s, "node": in_office(emulation, role)[0].member.id}
            )
        else:
            alive = [mote.member.id for mote in emulation.motes[1:] if mote.running]
            faults += [{"kind": "reboot", "at_s": at_s, "node": node} for node in alive[::4][:3]]
    return faults
