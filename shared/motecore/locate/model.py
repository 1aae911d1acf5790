"""What every solver is given, and what it gives back.

A mark is one anchor's evidence: `(x, y, height above the target, value, variance)`, in metres.
The variance is relative, 1 for a typical anchor. Both kinds of value follow one straight line:

    level = offset + slope * -10 log10(distance)    offset is P0 and slope is alpha
    range = offset + slope * distance               offset is a bias and slope the error in sound speed
"""

from collections import namedtuple
from math import log, sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import NamedTuple

    Marks = Sequence[Sequence[float]]
    Floats = MutableSequence[float]

    class Area(NamedTuple):
        west: float
        south: float
        width: float
        height: float
        outside: float  # the chance, along each axis, that a target lies beyond the edges

    class Channel(NamedTuple):
        ranges: bool
        offset: float
        offset_sd: float
        slope: float
        slope_sd: float
        noise: float  # the likeliest standard deviation of a value

else:
    Area = namedtuple("Area", ("west", "south", "width", "height", "outside"))
    Channel = namedtuple("Channel", ("ranges", "offset", "offset_sd", "slope", "slope_sd", "noise"))

LEVELS = Channel(False, -30.0, 40.0, 2.3, 0.9, 4.0)  # any radio, calibrated or not, indoors or out
RANGES = Channel(True, 0.0, 1.0, 1.0, 0.01, 1.5)

# A fix is four floats. The doubt indexes DOUBTS, and with TOO_FEW there is no position.
X = 0
Y = 1
RADIUS = 2
DOUBT = 3

SOUND = 0
IN_LINE = 1
NO_SIGNAL = 2
FEW = 3
OUTSIDE = 4
TOO_FEW = 5
DOUBTS = (
    "",
    "anchors in a line",
    "no distance signal",
    "few anchors",
    "outside the anchors",
    "too few anchors",
)

DB_PER_NEPER = 4.3429448  # 10 / ln 10
_NEAREST_M2 = 0.01  # the path-loss law means nothing within 10 cm
_MARGIN = 0.6  # of the anchors' box on each side, divided by their number
_OUTSIDE = 0.14


def loss_db(squared_m: float) -> float:
    """10 log10 of a distance, given its square."""
    return DB_PER_NEPER / 2 * log(squared_m)


def squared_distance(dx: float, dy: float, dz: float) -> float:
    return dx * dx + dy * dy + dz * dz + _NEAREST_M2


def area_around(marks: "Marks") -> "Area":
    """Where a target that hears these anchors probably is: among them, or not far off."""
    west = east = marks[0][0]
    south = north = marks[0][1]
    for mark in marks:
        west, east = min(west, mark[0]), max(east, mark[0])
        south, north = min(south, mark[1]), max(north, mark[1])
    least = max(east - west, north - south, 1.0) * 0.7  # a row of anchors says little about the other axis
    width = max(east - west, least) * (1 + 2 * _MARGIN / len(marks))
    height = max(north - south, least) * (1 + 2 * _MARGIN / len(marks))
    return Area((west + east - width) / 2, (south + north - height) / 2, width, height, _OUTSIDE)


def area_in_range(marks: "Marks") -> "Area":
    """The square that holds the shortest range, with room for an echo's error."""
    nearest = marks[0]
    for mark in marks:
        if mark[3] < nearest[3]:
            nearest = mark
    reach = 1.2 * nearest[3] + 10
    return Area(nearest[0] - reach, nearest[1] - reach, 2 * reach, 2 * reach, 0.0)


def spread(marks: "Marks") -> "tuple[float, float]":
    """The anchors' standard deviation along their longest axis, and across it."""
    count = len(marks)
    x = y = xx = xy = yy = 0.0
    for mark in marks:
        x += mark[0] / count
        y += mark[1] / count
    for mark in marks:
        dx, dy = mark[0] - x, mark[1] - y
        xx += dx * dx / count
        xy += dx * dy / count
        yy += dy * dy / count
    mean, half = (xx + yy) / 2, (xx - yy) / 2
    gap = sqrt(half * half + xy * xy)
    return sqrt(mean + gap), sqrt(max(mean - gap, 0.0))


def centroid(marks: "Marks") -> "tuple[float, float]":
    """The anchors' mean position, weighted by the power received from each."""
    loudest = marks[0][3]
    for mark in marks:
        loudest = max(loudest, mark[3])
    x = y = total = 0.0
    for mark in marks:
        weight = 10.0 ** (max(mark[3] - loudest, -200.0) / 10)
        x += weight * mark[0]
        y += weight * mark[1]
        total += weight
    return x / total, y / total
