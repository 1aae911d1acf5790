"""Frames of format 1, one of each kind from emulated runs. Later releases must still take them."""

import json
from pathlib import Path

import pytest

from .air import Revived, emulate

FRAMES = json.loads(Path(__file__).with_name("frames-format-1.json").read_bytes())


@pytest.mark.parametrize("stack", FRAMES)
def test_a_formed_node_takes_them(stack):
    for life in emulate(stack)[0]:
        port = Revived(life)
        refused = port.node.counters.get("bad_frames"), port.sink.refused.total()
        for frame in FRAMES[stack]:
            port.node.on_frame(port.now, bytes.fromhex(frame), -800 if port.has_level else None)
        assert (port.node.counters.get("bad_frames"), port.sink.refused.total()) == refused
