"""The predictor that a mote and the sink both run: a damped trend, in integers."""


class Track:
    """One quantity as the sink knows it. It is fed only with what the sink is told."""

    def __init__(self) -> None:
        self.value = 0
        self.slope = 0  # in sixteenths of a step a sample
        self.settle(True)

    def settle(self, corrected: bool) -> None:
        """Forget all but the value and the slope, as at the start of a run."""
        self._sixteenths = 8  # beyond the value, with a half for rounding
        self._quiet = 0 if corrected else 1  # predictions since the last correction

    def expected(self) -> int:
        return self.value + (self._sixteenths + self.slope >> 4)

    def predict(self) -> int:
        """Move on to the next sample."""
        slope = self.slope
        if slope:
            self.value = self.expected()
            self._sixteenths = self._sixteenths + slope & 15
            self.slope = slope * 3 >> 2 if slope > 0 else -(-slope * 3 >> 2)
        self._quiet += 1
        return self.value

    def correct(self, error: int) -> None:
        """The longer an error of prediction took to build, the less it says of the slope."""
        change = 24 * abs(error) // (self._quiet + 1)
        self.value += error
        self.slope += change if error > 0 else -change
        self.settle(True)
