"""When readings are due: each node's clock and sampling schedule, carried across reboots."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any

from ..errors import InputError
from ..files.section import microseconds
from ..medium.wander import Wander
from ..scenario.model import MOST_SECONDS
from ..scenario.plan import Member, Plan

MOST_READINGS = 2 * 10**9
_RECENT = 1024


class Schedule:
    """A node's schedule runs by its own clock, as if that had never stopped.

    So a reboot moves no later reading, and runs with and without it can be compared.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._boots_s: dict[tuple[int, int], float] = {}  # when each node's each boot was
        self._own_boots_s: dict[tuple[int, int], float] = {}  # the same, on the node's schedule
        self._rates = {member.id: _rate(member) for member in plan.members}
        self._stopped_s = dict.fromkeys(plan.by_id, 0.0)  # since when, for each node that is off or dead
        self._off_s: defaultdict[int, float] = defaultdict(float)  # these two are of outages that are over
        self._skipped: Counter[int] = Counter()
        self._wander = Wander.of(plan)
        if self._wander:  # a reading's time is wanted when it is made, and several times as it arrives
            self.true_s = lru_cache(_RECENT)(self.true_s)  # type: ignore[method-assign]
        self.moves_rows = bool(plan.series and plan.stack.sleep)
        self._last_rows: dict[
            tuple[int, int], tuple[int, int]
        ] = {}  # by node and boot: an uptime and its row
        self._first_rows: dict[tuple[int, int], int] = {}
        self._moves: dict[tuple[int, int], list[tuple[int, float]]] = {}  # from an uptime on, seconds to add

    def booted(self, member: Member, boot: int, now_s: float) -> None:
        self._boots_s[member.id, boot] = now_s
        self._own_boots_s[member.id, boot] = _own_s(member, now_s)

    def stop(self, member: Member, now_s: float) -> None:
        self._stopped_s[member.id] = now_s

    def resume(self, member: Member, now_s: float, made: int) -> dict[str, Any]:
        """End the outage of a node that has `made` so many readings. Gives what its app is to be told."""
        plan = self._plan
        on_time = (member.id, 1) not in self._boots_s and now_s < member.boot_s + 1e-6
        self._skipped[member.id] = 0 if on_time else self.never_made(member, now_s)
        self._off_s[member.id] += now_s - self._stopped_s.pop(member.id, now_s)
        if on_time or not member.is_source:
            return {}
        past = max(self.due(member, now_s), made)
        first_s = member.first_due_s + past * member.interval_s - _own_s(member, now_s)
        left = {} if plan.packets is None else {"packets": max(0, plan.packets - past)}
        return {"first_us": microseconds(round(max(first_s, 0), 3))} | left

    def due(self, member: Member, time_s: float) -> int:
        """How many of a node's readings have been due by a time."""
        plan = self._plan
        count = math.floor((time_s * _rate(member) - member.first_due_s) / member.interval_s + 1e-9) + 1
        return max(0, count if plan.packets is None else min(count, plan.packets)) * member.is_source

    def due_s(self, member: Member, slot: int) -> float:
        return (member.first_due_s + slot * member.interval_s) / _rate(member)

    def never_made(self, member: Member, now_s: float) -> int:
        """The readings that were due while a node was off or dead."""
        since_s = self._stopped_s.get(member.id, now_s)
        return self._skipped[member.id] + self.due(member, now_s) - self.due(member, since_s)

    def running_s(self, member: Member, now_s: float) -> float:
        """For how long a node has had power."""
        return self._stopped_s.get(member.id, now_s) - self._off_s[member.id]

    def true_s(self, node: int, boot: int, uptime_ms: int) -> float:
        """When a node's clock showed an uptime."""
        uptime_s, rate = uptime_ms / 1000, self._rates[node]
        elapsed_s = uptime_s / rate
        if self._wander:
            index = self._plan.by_id[node].index
            for _ in range(2):
                elapsed_s = (uptime_s - self._wander.ahead_s(index, elapsed_s)) / rate
        return self._boots_s[node, boot] + elapsed_s

    def own_s(self, node: int, boot: int, uptime_ms: int) -> float:
        """The same moment on the node's schedule, which is the time that `Signals` takes."""
        if self._wander and (node, boot) in self._boots_s:
            time_s = _own_s(self._plan.by_id[node], self.true_s(node, boot, uptime_ms))
        else:
            time_s = self._own_boots_s.get((node, boot), 0) + uptime_ms / 1000
        if self._moves and (moves := self._moves.get((node, boot))):
            time_s += moves[bisect_right(moves, (uptime_ms, math.inf)) - 1][1]
        return time_s

    def take_row(self, node: int, boot: int, uptime_ms: int) -> None:
        """A mote moves its samples to its wakings, but still replays a series row by row."""
        interval_s = self._plan.interval_s
        moves = self._moves.setdefault((node, boot), [(0, 0.0)])
        place = (self.own_s(node, boot, uptime_ms) - self._plan.by_id[node].first_due_s) / interval_s
        if (node, boot) not in self._last_rows:
            first = max(round(place), self._last_rows.get((node, boot - 1), (0, -1))[1] + 1)
            self._first_rows[node, boot] = first
            self._last_rows[node, boot] = uptime_ms, first - 1
        last_ms, row = self._last_rows[node, boot]
        row += max(1, int((uptime_ms - last_ms) / 1000 / interval_s))
        self._last_rows[node, boot] = uptime_ms, row
        if abs(row - place) > 0.1:
            moves.append(((last_ms + uptime_ms) // 2, moves[-1][1] + (row - place) * interval_s))

    def end_row(self, node: int, boot: int) -> float:
        """The row at which the next boot took over. The sink may take a longer gap there for a lost one."""
        return self._first_rows.get((node, boot + 1), math.inf)


def _rate(member: Member) -> float:
    return 1 + member.clock_ppm / 1e6


def _own_s(member: Member, time_s: float) -> float:
    return round(time_s * _rate(member), 3)


def duration_s(plan: Plan) -> float:
    """How long a run lasts."""
    scenario = plan.scenario
    intervals_s = [member.interval_s for member in plan.members if member.is_source]
    length_s = scenario.run.duration_s
    if length_s is None:
        if plan.packets is None:
            raise InputError(f"{scenario.name}: the run has no end. Set run.duration_s or traffic.packets.")
        slowest = 1 + max(map(plan.clock_ppm, plan.boards.values())) / 1e6
        length_s = (
            scenario.traffic.start_s + plan.packets * max(intervals_s, default=plan.interval_s)
        ) * slowest
        length_s += plan.boot_spread_s + scenario.run.drain_s
    most = math.inf if plan.packets is None else plan.packets
    readings = sum(min(length_s / interval_s, most) for interval_s in intervals_s)
    if length_s > MOST_SECONDS or readings > MOST_READINGS:
        raise InputError(
            f"{scenario.name}: {readings:,.0f} readings over {length_s / 86400:,.1f} days is past the "
            f"limits of {MOST_READINGS:,} readings and 20 years. Lower traffic.packets or run.duration_s."
        )
    return max(length_s, 1e-3)
