"""The host's clock, which may be unset, and may be stepped while a gateway runs."""

import secrets
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .clocks import Tie

T = TypeVar("T")

_EARLIEST_MS = 1_704_067_200_000  # 2024: a clock that is earlier than that was never set
_LEAST_STEP_MS = 2000
_MOST_DRIFT = 500e-6  # as much as NTP will correct by steering


class Exchange(NamedTuple):
    """When a board answered a request."""

    wall_ms: int
    steady_ms: int
    error_ms: int


class HostClock:
    """`run` names the ties that rest on this clock, so that a step can correct them."""

    def __init__(
        self, wall: Callable[[], float] = time.time, steady: Callable[[], float] = time.monotonic
    ) -> None:
        self.wall = wall
        self.steady = steady
        self.run = secrets.randbits(62)
        self._started_ms = round(1000 * steady())
        self._last: tuple[Exchange, int, int] | None = None  # with the board's boot and uptime

    def timed(self, request: Callable[[], T]) -> tuple[T, Exchange]:
        asked_s = self.steady()
        answer = request()
        steady_s, wall_s = self.steady(), self.wall()
        half_s = (steady_s - asked_s) / 2
        return answer, Exchange(
            *(round(1000 * s) for s in (wall_s - half_s, steady_s - half_s, half_s + 0.001))
        )

    def tie(self, exchange: Exchange, uptime_ms: int) -> Tie | None:
        is_set = exchange.wall_ms >= _EARLIEST_MS
        return Tie(uptime_ms, exchange.wall_ms, exchange.error_ms, self.run) if is_set else None

    def step_ms(self, exchange: Exchange, boot: int, uptime_ms: int) -> int:
        """How wrong the clock has been all along, if it was put right since `remember`; else 0.

        The board must bear a step out, since a host that was suspended sees the same as one that was stepped.
        """
        if self._last is None:
            return 0
        last, last_boot, last_uptime_ms = self._last
        steady_ms = exchange.steady_ms - last.steady_ms
        step_ms = exchange.wall_ms - last.wall_ms - steady_ms
        board_saw_ms = uptime_ms - last_uptime_ms - steady_ms
        drift_explains_ms = _LEAST_STEP_MS + _MOST_DRIFT * (exchange.steady_ms - self._started_ms)
        if step_ms > 0 and (boot != last_boot or board_saw_ms > step_ms / 2):
            return 0
        return step_ms if abs(step_ms) > drift_explains_ms else 0

    def remember(self, exchange: Exchange, boot: int, uptime_ms: int) -> None:
        self._last = exchange, boot, uptime_ms
