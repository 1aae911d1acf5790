"""The paper's predictors of a series' next value: an ELM tuned by lion swarm optimisation, and a BPNN."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.signal import lfilter
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]

INPUTS = 5
_ELM_UNITS = 100
_BPNN_UNITS = 10
_RIDGE = 1e-6
_SMOOTHING = 0.5
_LIONS, _ADULTS, _HUNTS, _RERANK = 30, 6, 50, 5


@cache
def _threads() -> ThreadpoolController:
    """On matrices this small, BLAS's threads only wait for each other."""
    return ThreadpoolController()


def without_outliers(series: Floats) -> Floats:
    """The 3-sigma rule."""
    return np.compress(np.abs(series - series.mean()) <= 3 * series.std(), series)


def smoothed(series: Floats) -> Floats:
    """Brown's triple exponential smoothing, each stage starting at the first sample."""
    stages = [series]
    for _ in range(3):
        stages.append(lfilter([_SMOOTHING], [1, _SMOOTHING - 1], stages[-1] - series[0]) + series[0])
    return np.asarray(3 * stages[1] - 3 * stages[2] + stages[3])


def lion_swarm(cost: Callable[[Floats], float], size: int, random: np.random.Generator) -> Floats:
    """The best position found within [-1, 1] in each of `size` dimensions."""
    step = 0.2
    best = random.uniform(-1, 1, (_LIONS, size))
    costs = np.array([cost(lion) for lion in best])
    for hunt in range(_HUNTS):
        if hunt % _RERANK == 0:
            order = np.argsort(costs, kind="stable")
            best, costs = best[order], costs[order]
        for lion in range(_LIONS):
            king, noise = best[costs.argmin()], random.standard_normal(size)
            lioness = best[random.choice([other for other in range(1, _ADULTS) if other != lion])]
            if lion == 0:
                tried = king * (1 + noise * np.abs(best[0] - king))
            elif lion < _ADULTS:
                tried = (best[lion] + lioness) / 2 * (1 + step * np.exp(-30 * (hunt / _HUNTS) ** 10) * noise)
            else:
                guide = (king, lioness, -king)[random.integers(3)]
                tried = (best[lion] + guide) / 2 * (1 + step * (1 - hunt / _HUNTS) * noise)
            tried = tried.clip(-1, 1)
            if (found := cost(tried)) < costs[lion]:
                best[lion], costs[lion] = tried, found
    return np.asarray(best[costs.argmin()])


class Predictor:
    """Learns from a filtered, smoothed and normalised history. The filter touches training data only."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._middle, self._half = 0.0, 1.0

    def train(self, history: Sequence[float]) -> None:
        """Learn from nothing, and fix the scale."""
        kept = without_outliers(np.array(history, float))
        self._middle, self._half = (kept.max() + kept.min()) / 2, max(np.ptp(kept) / 2, 1e-9)
        with _threads().limit(limits=1):
            self._train(*self._examples(history))

    def update(self, history: Sequence[float]) -> None:
        """Adjust to a history that has grown, after a miss."""
        with _threads().limit(limits=1):
            self._update(*self._examples(history))

    def predict(self, history: Sequence[float]) -> float:
        recent = smoothed(np.array(history[-64:], float))[-INPUTS:]
        return float(self._apply((recent[None] - self._middle) / self._half)[0]) * self._half + self._middle

    def _examples(self, history: Sequence[float]) -> tuple[Floats, Floats]:
        kept = (without_outliers(np.array(history, float)) - self._middle) / self._half
        return np.lib.stride_tricks.sliding_window_view(smoothed(kept)[:-1], INPUTS), kept[INPUTS:]

    def _train(self, inputs: Floats, targets: Floats) -> None:
        raise NotImplementedError

    def _update(self, inputs: Floats, targets: Floats) -> None:
        raise NotImplementedError

    def _apply(self, inputs: Floats) -> Floats:
        raise NotImplementedError


class Elm(Predictor):
    """An extreme learning machine: a random hidden layer, and output weights by least squares."""

    _SIZE = (INPUTS + 1) * _ELM_UNITS

    def _train(self, inputs: Floats, targets: Floats) -> None:
        self._weights = self._random.uniform(-1, 1, self._SIZE)
        self._update(inputs, targets)

    def _update(self, inputs: Floats, targets: Floats) -> None:
        self._fit(self._weights, inputs, targets)

    def _apply(self, inputs: Floats) -> Floats:
        return np.asarray(_hidden(self._weights, inputs) @ self._beta, float)

    def _fit(self, weights: Floats, inputs: Floats, targets: Floats) -> float:
        """Set the output weights for this hidden layer, and return the RMSE of training."""
        hidden = _hidden(weights, inputs)
        self._beta = np.linalg.solve(hidden.T @ hidden + _RIDGE * np.eye(_ELM_UNITS), hidden.T @ targets)
        return float(np.sqrt(np.mean((hidden @ self._beta - targets) ** 2)))


class LsoElm(Elm):
    def _train(self, inputs: Floats, targets: Floats) -> None:
        self._weights = lion_swarm(lambda lion: self._fit(lion, inputs, targets), self._SIZE, self._random)
        self._update(inputs, targets)


def _hidden(weights: Floats, inputs: Floats) -> Floats:
    layer = weights.reshape(INPUTS + 1, -1)
    return np.asarray(0.5 + 0.5 * np.tanh((inputs @ layer[:-1] + layer[-1]) / 2))  # the sigmoid


class Bpnn(Predictor):
    """One layer of tanh units, trained by L-BFGS on back-propagated gradients."""

    _FIRST = (INPUTS + 1) * _BPNN_UNITS

    def _train(self, inputs: Floats, targets: Floats) -> None:
        self._weights = self._random.uniform(-0.5, 0.5, self._FIRST + _BPNN_UNITS + 1)
        self._update(inputs, targets, 200)

    def _update(self, inputs: Floats, targets: Floats, steps: int = 5) -> None:
        def loss(weights: Floats) -> tuple[float, Floats]:
            hidden, outputs = self._forward(weights, inputs)
            slopes = (outputs - targets) / len(targets)
            back = np.outer(slopes, weights[self._FIRST : -1]) * (1 - hidden**2)
            parts = [(inputs.T @ back).ravel(), back.sum(axis=0), hidden.T @ slopes, [slopes.sum()]]
            return float(slopes @ (outputs - targets) / 2), np.concatenate(parts)

        self._weights = minimize(
            loss,
            self._weights,
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": steps, "ftol": 0, "gtol": 1e-9},
        ).x

    def _apply(self, inputs: Floats) -> Floats:
        return self._forward(self._weights, inputs)[1]

    def _forward(self, weights: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        layer = weights[: self._FIRST].reshape(INPUTS + 1, -1)
        hidden = np.tanh(inputs @ layer[:-1] + layer[-1])
        return hidden, hidden @ weights[self._FIRST : -1] + weights[-1]
