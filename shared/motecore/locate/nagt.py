"""NAGT: Nesterov's accelerated gradient with thresholds (Qin, Chen and Sun), and its two ablations.

The unknowns x, y, P0 and alpha are each held as a share of the way between their bounds, so one
set of steps serves a room and a campus. docs/localisation.md lists what departs from the paper.
"""

from .model import DB_PER_NEPER, X, Y, centroid, loss_db, squared_distance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from .model import Area, Channel, Floats, Marks

    Theta = tuple[float, float, float, float]
    Variant = tuple[float, bool, float, float, float]

# Momentum, whether a failed check restarts, then eta for position (on a 100 m field), P0 and alpha.
# Each variant has the steps that suit it best.
NAGT = (0.9, True, 0.02, 0.003, 0.0001)
NAG = (0.9, False, 0.04, 0.003, 0.0001)
SGD = (0.0, False, 0.2, 0.03, 0.001)

BARRIER = 5.0  # mu
EDGE = 0.01  # how near a bound an unknown may come
_TOP_SPEED = 0.02  # shares of a range a step: beside an anchor the gradient has no bound
_ONE_LOSS = 6.0  # b_th, on each squared residual
_MEAN_LOSS = 10.0  # B_th, on their mean
_SWEEPS = 50  # k_th, between checks
ROUNDS = 4  # K_th / k_th

_SPEED = 4  # the work array holds theta, its speed, and the point ahead
_AHEAD = 8
WORK_FLOATS = 12


def bounds(area: "Area", channel: "Channel") -> "tuple[Theta, Theta]":
    """The lowest value and the span of each unknown. P0's are those of an even prior like the channel's."""
    reach = 1.7320508 * channel.offset_sd
    return (area.west, area.south, channel.offset - reach, 1.0), (area.width, area.height, 2 * reach, 5.0)


def solve(
    marks: "Marks",
    area: "Area",
    channel: "Channel",
    variant: "Variant",
    draws: "Sequence[float]",
    work: "Floats",
    fix: "Floats",
) -> "Iterator[int]":
    """Put a position in `fix`. `draws` are 4 * ROUNDS random numbers from 0 to 1. A step is one sweep."""
    momentum, restarts, position_step, offset_step, slope_step = variant
    low, span = bounds(area, channel)
    steps = position_step / 1e4, position_step / 1e4, offset_step / span[2] ** 2, slope_step / span[3] ** 2
    barrier = BARRIER / len(marks)
    push = (1 - momentum) * _TOP_SPEED
    least = 1e30
    restart = True
    for turn in range(ROUNDS):
        if restart:
            for k in range(4):
                work[k], work[_SPEED + k] = inside(draws[4 * turn + k]), 0.0
        if turn == 0:
            x, y = centroid(marks)
            work[0], work[1] = inside((x - low[0]) / span[0]), inside((y - low[1]) / span[1])
        for _ in range(_SWEEPS):
            for mark in marks:
                for k in range(4):
                    work[_AHEAD + k] = inside(work[k] - momentum * work[_SPEED + k])
                error, slopes = residual(mark, low, span, work, _AHEAD)
                for k in range(4):
                    ahead = work[_AHEAD + k]
                    gradient = 2 * error * slopes[k] * span[k] - barrier * (1 / ahead - 1 / (1 - ahead))
                    work[_SPEED + k] = momentum * work[_SPEED + k] + min(
                        max(steps[k] * gradient, -push), push
                    )
                    work[k] = inside(work[k] - work[_SPEED + k])
            yield len(marks)
        worst = total = 0.0
        for mark in marks:
            loss = residual(mark, low, span, work, 0)[0] ** 2
            worst = max(worst, loss)
            total += loss
        if total < least:
            least = total
            fix[X], fix[Y] = low[0] + work[0] * span[0], low[1] + work[1] * span[1]
        restart = restarts and (worst > _ONE_LOSS or total > _MEAN_LOSS * len(marks))
        yield len(marks)


def inside(share: float) -> float:
    return min(max(share, EDGE), 1 - EDGE)


def residual(
    mark: "Sequence[float]", low: "Theta", span: "Theta", work: "Floats", at: int
) -> "tuple[float, Theta]":
    """One anchor's residual at the point in `work`, and its derivative by each unknown."""
    dx = low[0] + work[at] * span[0] - mark[0]
    dy = low[1] + work[at + 1] * span[1] - mark[1]
    offset, slope = low[2] + work[at + 2] * span[2], low[3] + work[at + 3] * span[3]
    squared = squared_distance(dx, dy, mark[2])
    loss, rate = loss_db(squared), DB_PER_NEPER * slope / squared
    return mark[3] - offset + slope * loss, (rate * dx, rate * dy, -1.0, loss)
