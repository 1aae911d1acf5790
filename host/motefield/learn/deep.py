"""Deep Q-learning from the steps that motes report: the reward, the replay and the descent."""

import copy
from collections import deque
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from motecore.mac.dpmca import ACTION, AGE, FULL, LAST, PRIORITY, field, fill_inputs
from motecore.mac.networks import INPUTS, ONE
from motecore.mac.ranked import LOST, WON

from ..scenario.mac import MacSettings
from ..sink.decoders.observations import Observation
from .models import Adam, DenseModel, Floats, RecurrentModel

_DISCOUNT = 0.5
_RATE = 0.005
_COPY_EVERY = 50
_FROM_HIGH, _FROM_LOW = 40, 24

Indices = NDArray[np.intp]


def reward(step: int, following: int, priorities: int) -> float:
    """The paper's global, individual and priority parts, less a cost for colliding that urgency lowers."""
    urgency = field(step, PRIORITY) / max(priorities - 1, 1)
    own = {WON: 1 + urgency, LOST: -0.25 - 3 * (1 - urgency)}.get(field(following, LAST), 0)
    return field(following, FULL) + own


class Replay:
    """The latest experiences. Each is a window of one mote's steps, of which the last two are its own."""

    def __init__(self, capacity: int, length: int) -> None:
        self.inputs = np.zeros((capacity, length, INPUTS), np.int16)
        self.carried = np.zeros((capacity, length, 1), np.int8)
        self.actions = np.zeros(capacity, np.intp)
        self.rewards = np.zeros(capacity)
        self.weights = np.zeros(capacity)  # the size of each one's last error
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.actions))

    def pools(self) -> tuple[Indices, Indices]:
        """The experiences above the mean weight, and the rest."""
        weights = self.weights[: len(self)]
        high = weights > weights.mean()
        return np.flatnonzero(high), np.flatnonzero(~high)


class Learner:
    def __init__(self, mac: MacSettings, capacity: int, random: np.random.Generator) -> None:
        self._recurrent = mac.kind == "dpmca"
        self.model = (RecurrentModel if self._recurrent else DenseModel)(random)
        self._length = 1 + (mac.lifetime if self._recurrent else 1)
        self.replay = Replay(capacity, self._length)
        self._mac, self._random = mac, random
        self._target = copy.deepcopy(self.model)
        self._adam = Adam(self.model.layers)
        self._descents = 0
        self._recent: dict[int, tuple[int, deque[int]]] = {}  # by mote: its last frame, and the steps to it
        self._inputs = cache(self._inputs_of)

    def take(self, observations: Iterable[Observation]) -> None:
        """Each step that follows the mote's step of the frame before makes an experience."""
        windows = []
        for node, frame, step in observations:
            last_frame, steps = self._recent.get(node) or (frame, deque(maxlen=self._length))
            if (frame - last_frame) & 0xFFFF != 1:
                steps.clear()
            steps.append(step)
            self._recent[node] = frame, steps
            if len(steps) > 1:
                windows.append([-1] * (self._length - len(steps)) + list(steps))
        if not windows:
            return
        replay = self.replay
        at = (replay.added + np.arange(len(windows))) % len(replay.actions)
        table = np.array(windows)
        distinct, which = np.unique(table, return_inverse=True)
        replay.inputs[at] = np.array([self._inputs(int(step)) for step in distinct])[
            which.reshape(table.shape)
        ]
        replay.carried[at, 1:, 0] = (table[:, :-1] >= 0) & (table[:, 1:] >> AGE[0] & AGE[1] > 0)
        replay.actions[at] = [field(window[-2], ACTION) for window in windows]
        replay.rewards[at] = [reward(window[-2], window[-1], self._mac.priorities) for window in windows]
        replay.added += len(windows)
        if self._recurrent:
            for part in np.array_split(at, len(at) // 10_000 + 1):
                self._errors(part, 0)

    def descend(self, times: int, left: float) -> None:
        """Learn from so many batches. The rate falls with `left`, the share of training still to come."""
        replay, random = self.replay, self._random
        if not len(replay):
            return
        pools = replay.pools() if self._recurrent else ()
        if not (pools and all(map(len, pools))):
            pools = (np.arange(len(replay)),) * 2
        for _ in range(times):
            sizes = _FROM_HIGH, _FROM_LOW
            batch = [
                pool[random.integers(len(pool), size=size)] for pool, size in zip(pools, sizes, strict=True)
            ]
            self._errors(np.concatenate(batch), _RATE * min(1, 0.1 + 2 * left))
            self._descents += 1
            if self._descents % _COPY_EVERY == 0:
                self._target = copy.deepcopy(self.model)

    def _errors(self, at: Indices, rate: float) -> None:
        """Weigh some experiences by their errors, and with a `rate` descend on those."""
        replay, rows = self.replay, np.arange(len(at))
        inputs: Floats = replay.inputs[at].swapaxes(0, 1) / ONE
        carried = replay.carried[at].swapaxes(0, 1).astype(float)
        future, _ = self._target.values(inputs[1:], carried[1:])
        values, backward = self.model.values(inputs[:-1], carried[:-1])
        errors = values[rows, replay.actions[at]] - replay.rewards[at] - _DISCOUNT * future.max(axis=1)
        replay.weights[at] = np.abs(errors)
        if rate:
            slope = np.zeros_like(values)
            slope[rows, replay.actions[at]] = errors / len(at)
            self._adam.descend(backward(slope), rate)

    def _inputs_of(self, step: int) -> list[int]:
        inputs = [0] * INPUTS
        if step >= 0:
            fill_inputs(inputs, step, self._mac.priorities, self._mac.lifetime)
        return inputs
