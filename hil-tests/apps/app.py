"""A project's own code, as the tests install it."""

from motecore.app import App


def turbidity_ntu():
    return 4.25


def oxygen_pct():
    raise OSError("the probe is dry")


class NearTheWrap(App):
    """Starts a few packets short of the end of the 12-bit sequence number."""

    def start(self, now):
        self.node._sequence = 0xFFF - 3
        super().start(now)
