"""Run by real MicroPython: replays each trace file named, and prints how many outputs matched."""

import json
import sys

from cryptolib import aes

from motecore.security.ccm import Ccm
from motecore.trace import Divergence, replay

for name in sys.argv[1:]:
    with open(name) as lines:
        try:
            print(replay(json.loads(lines.readline()), lines, lambda key: Ccm(aes(key, 1).encrypt)))
        except Divergence as error:
            sys.exit(f"{name}: {error.args}")
