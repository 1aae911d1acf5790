"""What emulated sensors sense: a recorded series, or a daily cycle with noise."""

import math

from .plan import Member, Plan
from .streams import stream
from .waypoints import Track

DEPTH = "depth_m"
_DAY_S = 86_400
_NOISES = 4093  # a prime, so that no interval keeps meeting the same few

_Signal = tuple[float, Track | None, float, float, float, float, int]


class Signals:
    """A value follows from the node and the time alone, so it can be asked for again."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        random = stream(plan.scenario.seed, "signals")
        self._noise: list[float] = random.standard_normal(_NOISES).tolist()
        sensors = sorted(plan.scenario.sensors.items())
        means = {
            name: random.normal(one.mean, one.spread, len(plan.members)).tolist() for name, one in sensors
        }
        means[DEPTH] = [member.position[2] for member in plan.members]

        def signal(member: Member, name: str) -> _Signal:
            sensor, track = plan.scenario.sensors[name], plan.tracks.get(member.id) if name == DEPTH else None
            low, high = sensor.range or (-math.inf, math.inf)
            return (
                means[name][member.index],
                track,
                sensor.swing,
                sensor.noise,
                low,
                high,
                10**sensor.decimals,
            )

        self._signals = {
            member.id: [signal(member, name) for name in member.layout.quantities]
            for member in plan.members
            if not plan.series or member.series_node is None
        }

    def slot(self, member: Member, time_s: float) -> int:
        """Which of its readings a node makes at this time of its schedule."""
        return round((time_s - member.first_due_s) / member.interval_s)

    def values(self, member: Member, time_s: float) -> list[int | None]:
        slot, series = self.slot(member, time_s), self._plan.series
        if series and member.series_node is not None:
            if 0 <= slot < series.slots:
                return series.values(member.series_node, slot)
            return [None] * len(member.layout.quantities)
        cycle = math.sin(time_s * (math.tau / _DAY_S))
        draw = member.seed + slot * (member.seed % 1009 + 1)
        values: list[int | None] = []
        for mean, track, swing, noise, low, high, steps in self._signals[member.id]:
            value = (
                (track.at(time_s)[2] if track else mean) + swing * cycle + noise * self._noise[draw % _NOISES]
            )
            values.append(round(value * steps) if low <= value <= high else None)
            draw += 97
        return values
