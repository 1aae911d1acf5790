"""The two Q networks in floating point, with their gradients. `motecore.mac.networks` runs what they learn.

Both take windows of steps: `inputs` is (step, sample, INPUTS), and `carried` (step, sample, 1) is 0 where
a packet's life begins. Each layer is a matrix whose first row is the bias.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from motecore.mac.networks import ACTIONS, DENSE_UNITS, GRU_UNITS, INPUTS, MOST_WEIGHT, ONE

Floats = NDArray[np.float64]
Backward = Callable[[Floats], list[Floats]]
"""From the gradient of the Q values to that of each layer."""


def _through(layer: Floats, values: Floats) -> Floats:
    return np.asarray(values @ layer[1:] + layer[0])


def _gradient(values: Floats, slope: Floats) -> Floats:
    return np.vstack([slope.sum(axis=0), values.T @ slope])


class Model:
    shapes: tuple[tuple[int, int], ...]
    on_mote: int  # how many of the layers a mote needs

    def __init__(self, random: np.random.Generator) -> None:
        self.layers = [random.normal(0, inputs**-0.5, (1 + inputs, units)) for inputs, units in self.shapes]
        for layer in self.layers:
            layer[0] = 0

    def values(self, inputs: Floats, carried: Floats) -> tuple[Floats, Backward]:
        """The Q values at the last step."""
        raise NotImplementedError

    def weights(self) -> list[int]:
        flat = np.concatenate([layer.T.ravel() for layer in self.layers[: self.on_mote]])
        return [int(weight) for weight in np.rint(flat * ONE).clip(-MOST_WEIGHT, MOST_WEIGHT)]


class DenseModel(Model):
    shapes = ((INPUTS, DENSE_UNITS), (DENSE_UNITS, ACTIONS))
    on_mote = 2

    def values(self, inputs: Floats, carried: Floats) -> tuple[Floats, Backward]:
        first, head = self.layers
        units = np.maximum(_through(first, inputs[-1]), 0)

        def backward(slope: Floats) -> list[Floats]:
            return [_gradient(inputs[-1], slope @ head[1:].T * (units > 0)), _gradient(units, slope)]

        return _through(head, units), backward


class RecurrentModel(Model):
    """A GRU with dueling heads: Q = V + A - mean(A)."""

    shapes = (*[(INPUTS + GRU_UNITS, GRU_UNITS)] * 3, (GRU_UNITS, ACTIONS), (GRU_UNITS, 1))
    on_mote = 4

    def values(self, inputs: Floats, carried: Floats) -> tuple[Floats, Backward]:
        resetting, updating, proposing, advantage, value = self.layers
        state = np.zeros((inputs.shape[1], GRU_UNITS))
        tape = []
        for step, carry in zip(inputs, carried, strict=True):
            old = state * carry
            joined = np.concatenate([step, old], axis=1)
            reset = (_through(resetting, joined) / 4 + 0.5).clip(0, 1)
            update = (_through(updating, joined) / 4 + 0.5).clip(0, 1)
            gated = np.concatenate([step, reset * old], axis=1)
            new = _through(proposing, gated).clip(-1, 1)
            state = old + update * (new - old)
            tape.append((carry, old, joined, reset, update, gated, new))

        def backward(slope: Floats) -> list[Floats]:
            to_value = slope.sum(axis=1, keepdims=True)
            to_advantage = slope - to_value / ACTIONS
            to_state = to_advantage @ advantage[1:].T + to_value @ value[1:].T
            found = []
            for carry, old, joined, reset, update, gated, new in reversed(tape):
                to_new = to_state * update * (np.abs(new) < 1)
                to_update = to_state * (new - old) * (update % 1 != 0) / 4
                to_gated = to_new @ proposing[1 + INPUTS :].T
                to_reset = to_gated * old * (reset % 1 != 0) / 4
                found.append((joined, to_reset, to_update, gated, to_new))
                to_state = to_state * (1 - update) + to_gated * reset
                to_state += to_reset @ resetting[1 + INPUTS :].T + to_update @ updating[1 + INPUTS :].T
                to_state *= carry
            joined, to_reset, to_update, gated, to_new = map(np.concatenate, zip(*found, strict=True))
            pairs = (joined, to_reset), (joined, to_update), (gated, to_new), (state, to_advantage)
            return [_gradient(*pair) for pair in (*pairs, (state, to_value))]

        advantages = _through(advantage, state)
        return _through(value, state) + advantages - advantages.mean(axis=1, keepdims=True), backward


class Adam:
    def __init__(self, layers: list[Floats]) -> None:
        self._layers = layers
        self._means = [np.zeros_like(layer) for layer in layers]
        self._squares = [np.zeros_like(layer) for layer in layers]
        self._steps = 0

    def descend(self, gradients: list[Floats], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for layer, mean, square, gradient in zip(
            self._layers, self._means, self._squares, gradients, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-8)
