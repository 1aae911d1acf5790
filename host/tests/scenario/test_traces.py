"""`--links` and `link.model`, as a user meets them."""

import gzip

import pytest
from common import rows_of, write_levels

import motefield
from motefield.errors import InputError
from motefield.scenario.plan import Plan
from motefield.virtual.field import world_of

RADIO = {"link.kind": "ieee802154", "aggregation.scheme": "none", "traffic.packets": 3}
K7 = """{"node_count": 2, "channels": [11, 15], "start_date": "2018-01-11 16:00:00"}
datetime,src,dst,channel,mean_rssi,pdr
2018-01-11 16:00:00,0,1,11,-70,0.9
2018-01-11 16:00:00,,,,-70,0.5
2018-01-11 16:00:05,0,1,15,-80,0.8
2018-01-11 16:30:00,1,0,,,0.7
2018-01-11 17:00:05,0,1,15,-81,0.6
"""


def plan_of(path, **settings):
    return Plan(motefield.load("greenhouse", RADIO | {"link.file": path} | settings))


def rows(links):
    columns = links.sender, links.receiver, links.time_ns // 10**9, links.level_db
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def test_a_trace_alone_makes_a_field_and_its_deaf_node_is_named(file, tmp_path):
    path = file("from,to,pdr", "0,4,1", "4,0,0.8", "4,9,0.7", "9,4,1", "7,0,1")
    summary = motefield.run("greenhouse", settings=RADIO, links=path, out=tmp_path / "run").summary
    marks = {row["id"]: row["unreachable"] for row in rows_of(tmp_path / "run/nodes.csv")}
    assert marks == {"0": "false", "4": "false", "7": "true", "9": "false"}
    assert summary["delivered"] == 6


def test_k7_is_read_by_channel_gzipped_or_not(tmp_path):
    (tmp_path / "a.k7").write_text(K7)
    (tmp_path / "a.k7.gz").write_bytes(gzip.compress(K7.encode()))
    for name in ("a.k7", "a.k7.gz"):
        links = plan_of(tmp_path / name).links
        assert rows(links) == [(0, 1, 0, -80), (0, 1, 3605, -81), (1, 0, 0, pytest.approx(-84.6))]
        assert links.pdr.tolist() == [0.8, 0.7, 0.6]
    (tmp_path / "a.k7.gz").write_bytes(gzip.compress(K7.encode())[:60])
    with pytest.raises(InputError, match="cut short"):
        plan_of(tmp_path / "a.k7.gz")


def test_loss_is_taken_from_the_links_power(file):
    links = plan_of(file("From;To;Loss (dB)", "0;1;80,5"), **{"link.power_dbm": 3}).links
    assert rows(links) == [(0, 1, 0, -77.5)]


def test_the_last_rows_hold_as_long_as_the_briefest(file):
    assert (
        plan_of(file("time,from,to,pdr", "0,0,1,1", "600,0,1,0", "0,1,0,1")).links.period_ns == 1200 * 10**9
    )


def test_a_gateways_levels_stand_for_both_ways_until_both_are_known(tmp_path):
    reports = [(1, 0, 5000, -70), (1, 0, 9000, -75), (2, 1, 7000, -80), (1, 2, None, -83)]
    write_levels(tmp_path / "field.db", reports)
    plan = plan_of(tmp_path / "field.db")
    assert len(plan.members) == 50
    expected = [
        (0, 1, 0, -70),
        (0, 1, 4, -75),
        (1, 0, 0, -70),
        (1, 0, 4, -75),
        (1, 2, 0, -80),
        (2, 1, 0, -83),
    ]
    assert rows(plan.links) == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["from,to,pdr", "0,1,90"], "line 2.*pdr_pct"),
        (["from,to,pdr", "0,0,1"], "line 2.*sender too"),
        (["from,to,pdr", "0,1,1", "0,1,0.5"], "line 3.*differs from line 2"),
        (["from,to,snr", "0,1,9"], "Add pdr, loss_db or rssi_dbm"),
        (["from,to,loss_db", "0,1,-80"], "not from 0 to 400"),
        (["from,to,rssi", "0,1,70"], "Check its sign"),
        (["from,to,pdr", "1,2,1"], "no node 0 to be the sink"),
        (["from,to,pdr,channel", "0,1,1,20"], "no links on channel 15, only on 20"),
    ],
)
def test_a_wrong_trace_is_refused_with_its_cause(file, lines, message):
    with pytest.raises(InputError, match=message):
        motefield.run("greenhouse", settings=RADIO, links=file(*lines))


def test_virtual_boards_find_a_channels_links_at_its_frequency(file):
    links = file("from,to,rssi_dbm,channel", "0,1,-70,15", "0,1,-80,16", "0,1,-90,20")
    with world_of(plan_of(links, **{"link.channels": 2})) as world:
        for khz, level_db in ((2_425_000, -70), (2_430_000, -80)):
            world.medium.tune(0, khz)
            assert world.medium.path(0, 1)[1] + world.medium.channel.noise_db == pytest.approx(level_db)


OWN = """
from motefield.medium import Channel

class Dense(Channel):
    def loss_db(self, distance_m):
        return super().loss_db(distance_m) + 35

class Wall(Channel):
    def path_loss_db(self, senders, receivers):
        crosses = (senders[:, 0] > 15) != (receivers[:, 0] > 15)
        return super().path_loss_db(senders, receivers) + 90 * crosses

class Broken(Channel):
    def path_loss_db(self, senders, receivers):
        return 1 / 0
"""


def test_a_channel_class_of_ones_own_decides_range_and_links(file):
    path, nodes = file(OWN, name="orchard.py"), file("x,y", "0,0", "10,0", "20,0")

    def run(name):
        return motefield.run(
            "greenhouse", settings=RADIO | {"link.model": f"{path}:{name}"}, nodes=nodes
        ).summary

    usual, dense = (motefield.load("greenhouse", {"link.model": model}) for model in (None, f"{path}:Dense"))
    assert dense.link.core()["range_m"] == pytest.approx(usual.link.core()["range_m"] / 10, abs=1)
    assert (run("Wall")["delivered"], run("Wall")["unreachable"]) == (3, 1)
    with pytest.raises(InputError, match=r"orchard.py, line 15: ZeroDivisionError"):
        run("Broken")
