"""Run by real MicroPython: replays each trace file named, and prints how many outputs matched.

Now and then the node is saved and built anew, as in a deep sleep, so a layer that cannot bear that fails.
"""

import json
import sys

from cryptolib import aes

from motecore.node import Node
from motecore.security.ccm import Ccm
from motecore.trace import Divergence, Replay, Tap
from motefw.snapshot import Snapshot, Unsaved

SLEEPS = 6  # in each trace


class SleepyReplay(Replay):
    def __init__(self, config, lines):
        super().__init__(lines)
        self.config, self.node = config, None
        self.every = max(sum(line.startswith('["on_') for line in lines) // SLEEPS, 1)

    def build(self, port):
        self.node = Node(json.loads(self.config), port)
        self.snapshot = Snapshot(self.node)

    def tell(self, node, event, arguments):
        if not self.node:
            self.build(node.port)
        elif self.events % self.every == 0:
            self.sleep()
        getattr(self.node, event)(*arguments)

    def sleep(self):
        try:
            saved = self.snapshot.save()
        except Unsaved as error:
            if "generator" not in str(error):  # a mote stays awake until a solver is through
                raise
        else:
            self.build(self.node.port)
            self.snapshot.restore(saved)


Tap.kept = ()
for name in sys.argv[1:]:
    with open(name) as file:
        config = file.readline()
        player = SleepyReplay(config, file.readlines())
    try:
        player.run(json.loads(config), lambda key: Ccm(aes(key, 1).encrypt))
    except Divergence as error:
        sys.exit(f"{name}: {error.args}")
    print(player.outputs)
