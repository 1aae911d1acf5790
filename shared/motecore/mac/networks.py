"""A trained policy's network, in fixed point. A decision allocates nothing.

Inputs and units count 1/256ths, and so do weights. The weights are one list: layer after layer,
unit after unit, each a bias and then a weight for each input.
"""

ONE = 256
INPUTS = 7
ACTIONS = 3
GRU_UNITS = 8
DENSE_UNITS = 16
MOST_WEIGHT = 16 * ONE

_SHIFT = 8


class Dense:
    """Plain DQN: one layer of ReLUs."""

    size = (1 + INPUTS) * DENSE_UNITS + (1 + DENSE_UNITS) * ACTIONS

    def __init__(self, weights: "list[int]") -> None:
        self.weights = weights
        self.inputs = [0] * (INPUTS + GRU_UNITS)
        self._units = [0] * DENSE_UNITS

    def decide(self, afresh: bool) -> int:
        """The best action for the first INPUTS of `inputs`. `afresh` forgets the earlier ones."""
        for unit in range(DENSE_UNITS):
            self._units[unit] = max(0, self._sum(unit * (1 + INPUTS), self.inputs, INPUTS))
        return self._best(DENSE_UNITS * (1 + INPUTS), DENSE_UNITS)

    def _sum(self, at: int, values: "list[int]", count: int) -> int:
        weights = self.weights
        total = (weights[at] << _SHIFT) + (1 << _SHIFT - 1)
        at += 1
        for index in range(count):
            total += weights[at + index] * values[index]
        return total >> _SHIFT

    def _best(self, at: int, count: int) -> int:
        best = most = 0
        for action in range(ACTIONS):
            value = self._sum(at + action * (1 + count), self._units, count)
            if not action or value > most:
                best, most = action, value
        return best


class Recurrent(Dense):
    """A GRU with straight-sided gates, then the advantage head. The value head changes no choice.

    Its layers are the reset gate, the update gate, the candidate and the head.
    """

    size = 3 * (1 + INPUTS + GRU_UNITS) * GRU_UNITS + (1 + GRU_UNITS) * ACTIONS

    def __init__(self, weights: "list[int]") -> None:
        super().__init__(weights)
        self._gated = [0] * (INPUTS + GRU_UNITS)

    def decide(self, afresh: bool) -> int:
        inputs, gated, units = self.inputs, self._gated, self._units
        row = 1 + INPUTS + GRU_UNITS
        layer = row * GRU_UNITS
        count = INPUTS if afresh else INPUTS + GRU_UNITS  # a state of zeros adds nothing
        if not afresh:
            for unit in range(GRU_UNITS):
                inputs[INPUTS + unit] = units[unit]
            for unit in range(GRU_UNITS):
                gated[INPUTS + unit] = self._gate(unit * row, count) * units[unit] >> _SHIFT
        for index in range(INPUTS):
            gated[index] = inputs[index]
        for unit in range(GRU_UNITS):
            old = 0 if afresh else units[unit]
            new = max(-ONE, min(self._sum(2 * layer + unit * row, gated, count), ONE))
            units[unit] = old + (self._gate(layer + unit * row, count) * (new - old) >> _SHIFT)
        return self._best(3 * layer, GRU_UNITS)

    def _gate(self, at: int, count: int) -> int:
        return max(0, min((self._sum(at, self.inputs, count) >> 2) + ONE // 2, ONE))
