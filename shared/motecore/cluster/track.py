"""The predictor that a mote and the sink both run: a damped trend, in integers."""


class Track:
    """One quantity as the sink knows it. It is fed only with what the sink is told."""

    def __init__(self, value: int = 0, slope: int = 0) -> None:
        self.value = value
        self.slope = slope  # in quarter steps a sample
        self.quiet = 0  # predictions since the last correction

    def expected(self) -> int:
        return self.value + ((self.slope + 2) >> 2)

    def predict(self) -> int:
        """Move on to the next sample."""
        slope = self.slope
        if slope:
            self.value = self.expected()
            self.slope = slope * 13 >> 4 if slope > 0 else -(-slope * 13 >> 4)
        self.quiet += 1
        return self.value

    def correct(self, error: int) -> None:
        """The longer an error of prediction took to build, the less it says of the slope."""
        self.value += error
        self.slope += 5 * error // (self.quiet + 1)
        self.quiet = 0
