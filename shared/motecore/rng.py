"""Each node's own generator: the same numbers on every interpreter. Not for keys."""

# Multiply-with-carry in base 2**15. _A * 2**15 - 1 is a safe prime, so the period is about 2**29,
# and the state stays below 2**30, where 32-bit MicroPython starts to allocate. Of such multipliers,
# this one spreads runs of three to six draws most evenly.
_A = 25338


class Rng:
    __slots__ = ("__dict__", "_state")

    def __init__(self, seed: int) -> None:
        # The generator is linear, so seeds that are close must be scattered or their draws would be related.
        for _ in range(3):
            seed = (seed ^ seed >> 29) * 0x9E3779B97F4A7C15 + 1 & 0xFFFFFFFFFFFFFFFF
        self._state = seed % (_A * 32768 - 2) + 1

    def below(self, limit: int) -> int:
        """One of 32,768 evenly spread values from 0 up to, but not including, `limit`."""
        state = self._state
        self._state = state = _A * (state & 0x7FFF) + (state >> 15)
        return (state & 0x7FFF) * limit >> 15

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low)
