import pytest
from common import THREE_XBEES

from motefield.bench.bench import Bench

APP = """
from motecore.app import App


class Crashing(App):
    def on_sample(self, now, stamp_us, values):
        raise KeyError("soil")
"""


def test_a_wait_ends_with_the_traceback_of_a_mote_that_crashes(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "field.toml").write_text(THREE_XBEES + 'app.use = "app.py:Crashing"\n')
    with Bench(scenario=tmp_path / "field.toml") as bench:
        network = bench.start(2, {"traffic.start_s": 30})
        with pytest.raises(AssertionError, match=r"(?s)node 1 crashed.*KeyError: soil"):
            network.wait_for_readings({1: 1})
