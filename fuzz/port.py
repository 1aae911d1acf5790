"""What the ports of all fuzzed nodes share."""

from fake_port import FakePort


class FuzzedPort(FakePort):
    def send(self, frame, at_us):
        assert len(frame) <= self.node.link.mtu, "a frame longer than the link carries"
        super().send(frame, at_us)

    def sample(self, stamp_us):
        self.answers.append((self.now, "on_sample", stamp_us, [7] * len(self.node.sensors)))

    def switch(self, output, on):
        self.answers.append((self.now, "on_switched", output, on))
