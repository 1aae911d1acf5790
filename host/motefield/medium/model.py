"""What a medium is built from, and the names of what it reports."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# The kinds of event that `Medium.advance` returns.
IDLE, RECEIVED, SENT, SENSED, BATTERY, EMPTY, MISSED, BATCH, ALARM = range(9)

ENERGY_STATES = ("send", "receive", "listen", "sleep", "base", "work")
BATTERY_STEPS = 255
NEAREST_M = 0.1  # loss formulas diverge at zero, so closer nodes count as this far apart
SPREAD_LIMIT = 3.3  # shadowing and fading stay within this many standard deviations


class Miss(IntEnum):
    """Why a node in reach did not decode a frame."""

    COLLISION = 1
    SENDING = 2
    ASLEEP = 3
    OFF = 4
    OTHER_CHANNEL = 5
    NOISE = 6
    EXTRA_LOSS = 7
    LINK_CUT = 8
    SENDER_STOPPED = 9


@dataclass(frozen=True)
class Mode:
    """One modulation, such as a LoRa spreading factor. A receiver decodes only the mode it is tuned to."""

    airtime_ns: Sequence[int]  # by frame length, from 0 to the MTU
    lock_db: float  # the SINR that a frame must exceed at its first bit
    # By the rival's mode: how many dB more its power harms a frame of this mode than as much noise would.
    rival_db: Sequence[float] = (0.0,)


@dataclass(frozen=True)
class Channel:
    """Loss, noise and error rate. Levels are in dBm in air, and in dB re 1 uPa under water."""

    speed_mps: float
    source_db: float
    noise_db: float
    # Pairs (loss at 1 m, loss per decade of distance). The greatest loss applies.
    slopes: Sequence[tuple[float, float]]
    modes: Sequence[Mode]
    busy_db: float  # signals that sum to this level make the channel busy
    default_mode: int = 0
    absorption_db_per_m: float = 0.0
    floor_db: float = -math.inf  # weaker signals do not even interfere
    shadowing_db: float = 0.0  # deviation of a pair's loss, the same both ways
    shadowing_m: float = 25.0  # how far a pair moves before its shadowing is new
    fading_db: float = 0.0  # deviation from frame to frame
    # The error rate for (SINRs in dB, frame length), applied to a frame's worst moment.
    # With neither rate, a frame is decoded if its SINR never falls to `lock_db`.
    frame_error_rate: Callable[[Floats, int], Floats] | None = None
    # The error rate for SINRs in dB, applied to each `bit_ns` of a frame.
    bit_error_rate: Callable[[Floats], Floats] | None = None
    bit_ns: int = 0
    relock_ns: int = 0  # for this long after locking on, a receiver can be captured by a stronger frame
    hears_all: bool = False  # receivers decode any number of frames at once, on every channel
    own_csma: bool = False  # the radio runs 802.15.4's unslotted CSMA-CA before each frame

    @property
    def mtu(self) -> int:
        return len(self.modes[self.default_mode].airtime_ns) - 1

    def loss_db(self, distance_m: ArrayLike) -> Floats:
        """The mean path loss."""
        distance = np.maximum(np.asarray(distance_m, float), NEAREST_M)
        spreading = np.max([first + slope * np.log10(distance) for first, slope in self.slopes], axis=0)
        return np.asarray(spreading + self.absorption_db_per_m * distance)

    def distance_m(self, level_db: float) -> float:
        """How far away the mean level of a frame at full power has fallen to `level_db`."""
        near, far = NEAREST_M, 1e8
        for _ in range(60):
            middle = math.sqrt(near * far)
            if self.source_db - self.loss_db(middle) > level_db:
                near = middle
            else:
                far = middle
        return far


@dataclass(frozen=True)
class Motion:
    """How nodes move. Depth never changes. `speed_mps` is one speed or one a node, 0 for a node that stays.

    Nodes walk in straight legs of random heading and rebound at `walls`. With `ring_m` they instead
    drive along x (backwards at a negative speed) on a road whose end joins its start.
    """

    speed_mps: ArrayLike = 0.0
    leg_s: float = 30.0
    walls: tuple[float, float, float, float] | None = None  # x from, x to, y from, y to; or the nodes' extent
    tether_m: float = math.inf  # how far a node can stray from where it starts
    ring_m: float = 0.0


@dataclass(frozen=True)
class Power:
    """What a node draws. The first four are the modem's states, and `base_w` comes on top of each."""

    send_w: float = 0.0
    receive_w: float = 0.0  # while listening with a frame in range arriving, decoded or not
    listen_w: float = 0.0
    sleep_w: float = 0.0
    base_w: float = 0.0
    frame_j: float = 0.0  # the microcontroller's work on each frame sent or decoded

    def sending_w(self, cut_db: float) -> float:
        """The draw while sending `cut_db` below full power."""
        return self.send_w


@dataclass(frozen=True)
class FirstOrderRadio(Power):
    """Heinzelman's radio on a disc channel: a bit costs its electronics plus an amplifier term in distance.

    A cut of 20 dB sends a tenth as far, as it does on the disc.
    """

    range_m: float = 0.0
    rate_bps: float = 0.0
    electronics_j: float = 50e-9
    free_space_j: float = 10e-12
    multipath_j: float = 0.0013e-12

    def __post_init__(self) -> None:
        object.__setattr__(self, "receive_w", self.rate_bps * self.electronics_j)

    def sending_w(self, cut_db: float) -> float:
        squared_m2 = self.range_m**2 * math.pow(10, -cut_db / 10)
        amplifier_j = max(self.free_space_j * squared_m2, self.multipath_j * squared_m2**2)
        return self.rate_bps * (self.electronics_j + amplifier_j)
