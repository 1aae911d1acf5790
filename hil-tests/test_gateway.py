"""From a mote's sensors to a database."""

from motefield.gateway.collector import Collector
from motefield.gateway.database import Database
from motefield.gateway.download import merge_log
from motefield.gateway.host_clock import HostClock
from motefield.gateway.recorder import Recorder

_EPOCH_S = 1_800_000_000


def test_readings_reach_a_database_and_its_log_agrees(bench, tmp_path):
    network = bench.start(2, {"aggregation": None})
    network.collecting = False
    clock = HostClock(lambda: _EPOCH_S + network.now_s, lambda: network.now_s)
    with Database(tmp_path / "field.db", "rwc") as database:
        database.register(network.plan)
        recorder = Recorder(database, network.plan)
        collector = Collector(recorder, clock)
        collector.attach(network[0].console)

        def stored():
            collector.poll()
            return database.number("SELECT count(*) FROM samples WHERE node = 1 AND time_ms IS NOT NULL")

        network.wait(lambda: stored() >= 3, 20 * network.interval_s, "three readings")
        assert merge_log(network[1].console, recorder, clock).known >= 3
