"""How near reported values are to the sensed ones, how long radios are on, and the means of clusters."""

import csv
import json
import statistics
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...files.spreadsheet import inert
from ...medium import ENERGY_STATES
from ...protocols import clusters
from ...sink import Reading
from ..probe import Probe

if TYPE_CHECKING:
    from ..emulation import Emulation

FORMAT = 1
AUDITED_MOTES = 200
_DRAWN_SAMPLES = 600
_DRAWN_IN_ALL = 60_000


class Clusters(Probe):
    """Writes tracks.json for the report, and under a scheme that delivers means, means.csv."""

    def __init__(self, emulation: "Emulation") -> None:
        self._emulation = emulation
        sources = [member for member in emulation.plan.members if member.is_source]
        self._audited = {member.id: member for member in sources[:AUDITED_MOTES]}
        tracks = sum(len(member.layout.quantities) for member in self._audited.values())
        self._drawn = min(_DRAWN_SAMPLES, _DRAWN_IN_ALL // max(tracks, 1)) if emulation.folder else 0
        self._statuses: defaultdict[str, int] = defaultdict(int)
        self._worst: dict[str, float] = {}
        # By quantity and node: time, sensed, reported, status, and the time as readings.csv has it.
        self._tracks: dict[str, dict[int, list[tuple[float, float, float, str, str]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._means: list[tuple[object, ...]] = []
        self._has_means = emulation.plan.stack.aggregation.means_only
        if not self._has_means:
            emulation.readers.append(self._audit)

    def output(self, record: object) -> None:
        if self._has_means and self._emulation.folder:
            from ...sink.decoders.means import Mean

            if isinstance(record, Mean):
                layout, time = record.layout, f"{record.time_us / 1e6:.3f}"
                self._means += [
                    (
                        time,
                        record.head,
                        record.readings,
                        inert(name),
                        layout.text(sensor, record.values[sensor]),
                    )
                    for sensor, name in enumerate(layout.quantities)
                ]

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        if known := self._statuses["measured"] + self._statuses["confirmed"]:
            summary["measured_share"] = round(self._statuses["measured"] / known, 4)
            summary["worst_error"] = dict(sorted(self._worst.items()))
        stack = self._emulation.plan.stack
        if stack.sleep or isinstance(stack.routing, clusters.Clusters):
            summary |= self._radio_on()
        return summary

    def write(self, folder: Path) -> None:
        tracks = {"format": FORMAT, "tracks": self._tracks}
        (folder / "tracks.json").write_text(json.dumps(tracks, separators=(",", ":")), encoding="utf-8")
        if self._has_means:
            with (folder / "means.csv").open("w", encoding="utf-8", newline="") as file:
                header = ("time", "head", "readings", "quantity", "value")
                csv.writer(file, lineterminator="\n").writerows([header, *self._means])

    def _audit(self, reading: Reading) -> None:
        node, boot, uptime_ms, values, statuses, final, _, _ = reading
        member = self._audited.get(node)
        if member is None or not final:
            return
        emulation, layout = self._emulation, member.layout
        time_s = emulation.schedule.own_s(node, boot, uptime_ms)
        truths = emulation.signals.values(member, time_s)
        for name, decimals, sensed, reported, status in zip(  # noqa: B905
            layout.quantities, layout.decimals, truths, values, statuses
        ):
            if sensed is None or reported is None:
                continue
            scale = 10**decimals
            self._statuses[status] += 1
            if (error := abs(reported - sensed) / scale) > self._worst.get(name, -1):
                self._worst[name] = error
            track = self._tracks[name][node]
            if len(track) < self._drawn and (time := emulation.time_text(node, boot, uptime_ms)):
                track.append((round(time_s, 3), sensed / scale, reported / scale, status, time))

    def _radio_on(self) -> dict[str, Any]:
        """The share of the time, for members and for heads, which have followers or have served a term."""
        emulation = self._emulation
        powers = [emulation.plan.powers[member.board] for member in emulation.plan.members]
        watts = np.array([(power.send_w, power.receive_w, power.listen_w) for power in powers])
        if not watts.all() or not emulation.now_s:
            return {}
        states = [ENERGY_STATES.index(state) for state in ("send", "receive", "listen")]
        on_s = (emulation.medium.energy_j()[:, states] / watts).sum(axis=1)
        shares = defaultdict(list)
        for mote in emulation.motes:
            if mote.member.role != "sink" and mote.running:
                is_head = "terms" in mote.node.counters or mote.node.state().get("followers")
                group = "head" if is_head else "member"
                shares[group].append(round(float(on_s[mote.index]) / emulation.now_s, 6))
        return {
            "radio_on": {
                f"{name}_{group}": measure(found)
                for group, found in sorted(shares.items(), reverse=True)
                for name, measure in (("median", statistics.median_low), ("worst", max))
            }
        }


def make(emulation: "Emulation") -> Probe | None:
    aggregation = emulation.plan.stack.aggregation
    return Clusters(emulation) if aggregation.batches or aggregation.means_only else None
