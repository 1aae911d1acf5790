"""What emulated sensors sense: a recorded series, or a daily cycle with noise."""

import math

from ..scenario.plan import Member, Plan
from ..scenario.streams import stream

DEPTH = "depth_m"
_DAY_S = 86_400
_NOISES = 4093  # a prime, so that no interval keeps meeting the same few


class Signals:
    """A value follows from the node and the time alone, so it can be asked for again."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        random = stream(plan.scenario.seed, "signals")
        self._noise: list[float] = random.standard_normal(_NOISES).tolist()
        self._offsets: dict[str, list[float]] = {
            name: random.normal(sensor.mean, sensor.spread, len(plan.members)).tolist()
            for name, sensor in sorted(plan.scenario.sensors.items())
        }
        if DEPTH in self._offsets:
            self._offsets[DEPTH] = [member.position[2] for member in plan.members]

    def slot(self, member: Member, time_s: float) -> int:
        """Which of its readings a node makes at this time of its schedule."""
        return round((time_s - member.first_s) / self._plan.interval_s)

    def values(self, member: Member, time_s: float) -> list[int | None]:
        slot, series = self.slot(member, time_s), self._plan.series
        if series and member.series_node is not None:
            if 0 <= slot < series.slots:
                return series.values(member.series_node, slot)
            return [None] * len(member.layout.quantities)
        values: list[int | None] = []
        for name in member.layout.quantities:
            sensor = self._plan.scenario.sensors[name]
            noise = self._noise[(member.seed + slot * (member.seed % 1009 + 1) + 97 * len(values)) % _NOISES]
            cycle = math.sin(time_s * (math.tau / _DAY_S))
            value = self._offsets[name][member.index] + sensor.swing * cycle + sensor.noise * noise
            values.append(round(value * 10**sensor.decimals))
        return values
