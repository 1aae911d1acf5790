"""Settings that change each other, and figures that could mislead."""

import pytest

import motefield
from motefield.emulator.explain.telling import tell

SMALL = {"field.nodes": 4, "traffic.packets": 10}
LORA = {"link.kind": "lora", "link.region": "EU868", "field.size_m": [300, 300, 0], "field.nodes": 20}


def summary(scenario, settings, **more):
    return motefield.run(scenario, settings=settings, **more).summary


def series(tmp_path, values, step_s=600):
    titles = ",".join(f"q{number}" for number in range(len(values)))
    lines = [f"{step_s * slot},1,{','.join(values)}" for slot in range(60)]
    (tmp_path / "s.csv").write_text("\n".join([f"time,node,{titles}", *lines]))
    return tmp_path / "s.csv"


@pytest.mark.parametrize(
    ("scenario", "settings", "board", "kind"),
    [
        ("greenhouse", {"link.kind": "nm3"}, "pico-nm3", "nm3"),
        ("harbour", {"link.kind": "XBee"}, "pico-xbee", "xbee"),
        ("yard", {"board": "heltec-v3"}, "heltec-v3", "lora"),
        ("factory", {"link.kind": "disc"}, "pico-sx1262", "disc"),
        ("ns3-uan", {"board": "pico-xbee"}, "pico-xbee", "thorp"),
    ],
)
def test_the_board_follows_the_link(scenario, settings, board, kind):
    loaded = motefield.load(scenario, settings)
    assert (loaded.board, loaded.link.kind) == (board, kind)


def test_a_new_link_keeps_the_place_and_a_new_region_brings_its_band(tmp_path):
    link = motefield.load("greenhouse", {"link.kind": "lora", "link.region": "EU868"}).link
    assert (link.exponent, link.max_loss_db) == (3.5, None)
    assert motefield.load("factory", {"link.region": "US915"}).link.frequency_hz == 903_000_000
    (tmp_path / "a.toml").write_text('link.kind = "xbee"')
    assert motefield.load(tmp_path / "a.toml").board == "pico-xbee"


def test_a_board_of_another_link_gives_no_battery_figures():
    with pytest.raises(motefield.InputError, match='Set board = "pico-nm3"'):
        summary("harbour", {"board": "heltec-v3"})


def test_no_sinks_means_none():
    assert summary("harbour", SMALL | {"field.sinks": 0})["delivered"] == 0


def test_naming_a_node_changes_nothing():
    def places(settings):
        emulation = motefield.Emulation(motefield.load("yard", {"field.nodes": 6} | settings))
        emulation.advance(1500)
        return emulation.medium.positions().tolist()

    assert places({"field.speed_mps": 2}) == places({"field.speed_mps": 2, "nodes": [{"id": 5, "name": "x"}]})


def test_a_series_runs_its_length_unless_told_otherwise(tmp_path):
    def generated(settings):
        steady = {"field.nodes": 2, "traffic.stagger": False}
        return summary("harbour", steady | settings, series=series(tmp_path, ["1"]))["generated"]

    assert [generated(s) for s in ({}, {"traffic.packets": 5}, {"run.duration_s": 1500})] == [60, 5, 3]


def test_a_series_fits_a_frame_by_its_own_values(tmp_path):
    assert summary("harbour", SMALL, series=series(tmp_path, ["-5"] * 16))["delivered"] == 30
    with pytest.raises(motefield.InputError, match="fewer decimals"):
        summary("harbour", SMALL, series=series(tmp_path, ["-51.123456"] * 8))


def test_readings_of_dead_motes_are_not_hidden(tmp_path, succeed):
    steady = ["field.nodes=2", "traffic.stagger=false", 'faults=[{kind="kill",node=1,at_s=21000}]']
    steady.append("field.boot_spread_s=0")
    out = succeed("run", "harbour", "--out", tmp_path, *(f"--set={setting}" for setting in steady)).out
    assert "25% (12 of 48 readings due)" in out and "36 readings of dead or stopped motes" in out
    assert "its mote was dead or stopped" in (tmp_path / "report.html").read_text(encoding="utf-8")
    journey = motefield.why(tmp_path, 1)
    assert float(journey.time) == pytest.approx(120 + 12 * 1800, abs=1)
    assert list(tell(journey))[-1] == "Never made: node_killed."


def test_an_outage_skips_only_its_own_readings_and_flatters_no_battery():
    steady = {"field.nodes": 2, "traffic.stagger": False, "power.sleep": False}
    whole = summary("harbour", steady)
    halved = summary(
        "harbour", steady | {"faults": [{"kind": "reboot", "node": 1, "at_s": 900, "for_s": 43200}]}
    )
    assert (halved["generated"], halved["never_made"], halved["dead_nodes"]) == (24, 24, 0)
    assert halved["least_battery_days"] == pytest.approx(whole["least_battery_days"], rel=0.05)


@pytest.mark.parametrize("at_s", [0, 20_000, 33_333])
def test_a_reboot_moves_no_reading_of_a_drifting_clock(at_s):
    def times(faults):
        settings = {"field.nodes": 6, "field.clock_ppm": 1000, "faults": faults}
        settings |= {"traffic": {"interval_s": 100, "packets": 400, "stagger": False}}
        settings |= {"link.kind": "xbee", "routing.protocol": "none"}
        emulation = motefield.Emulation(motefield.load("harbour", settings))
        made, note = [], emulation.ledger.made
        emulation.ledger.made = lambda key, now_ns: (made.append((key[0], now_ns / 1e9)), note(key, now_ns))
        emulation.run()
        return [time_s for _, time_s in sorted(made)]

    reboots = [{"kind": "reboot", "node": node, "at_s": at_s} for node in range(1, 6)]
    assert times(reboots) == pytest.approx(times([]), abs=0.002)


@pytest.mark.parametrize("protocol", ["none", "dbr"])
def test_a_bystanders_death_is_not_blamed_for_losses(protocol):
    places = [(0, "sink"), (100, "sensor"), (200, "relay")]
    nodes = [{"id": id, "position_m": [0, 0, depth], "role": role} for id, (depth, role) in enumerate(places)]
    settings = {"field.nodes": 3, "nodes": nodes, "link.loss": 1, "routing.protocol": protocol}
    settings |= {"traffic.packets": 5, "faults": [{"kind": "kill", "node": 2, "at_s": 0}]}
    assert summary("eerfq-reference", settings)["lost"] == {"unheard": 5}


def test_why_finds_the_first_loss_of_readings_that_hold_no_values(tmp_path):
    nodes = [{"id": 1, "position_m": [250, 250, 50]}]
    settings = {"field.nodes": 2, "nodes": nodes, "link.loss": 0, "routing.protocol": "none"}
    settings |= {"traffic.packets": 9, "faults": [{"kind": "sink-offline", "at_s": 63.5}]}
    settings |= {"field.boot_spread_s": 0}
    motefield.run("eerfq-reference", settings=settings, out=tmp_path)
    journey = motefield.why(tmp_path, 1)
    assert (journey.time, journey.cause) == ("64.000", "sink_offline")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"traffic.interval_s": 0.3, "aggregation.scheme": "elmda-plus"}, "cannot fit the 1% duty"),
        ({"link.spreading_factor": 12, "link.frequency_hz": 864_000_000}, "a full frame takes 9.0 s"),
    ],
)
def test_what_one_mote_cannot_send_is_refused(settings, words):
    with pytest.raises(motefield.InputError, match=words):
        summary("harbour", LORA | settings)


def test_what_a_field_cannot_carry_is_foretold(caplog, tmp_path):
    def warning(settings):
        caplog.clear()
        motefield.Emulation(motefield.load("harbour", settings))
        return caplog.text

    # A frame of 98 ms acknowledges eight packets, so 19 take 1% of 23 s.
    assert "acknowledgements" in warning(LORA | {"traffic.interval_s": 22})
    assert not warning(LORA | {"traffic.interval_s": 27})
    reach_m = motefield.load("harbour", LORA).link.core()["range_m"]
    lines = [f"{id},{0.8 * reach_m * min(id, 2)},{id}" for id in range(20)]
    (tmp_path / "n.csv").write_text("\n".join(["id,x,y", *lines]))
    funnel = LORA | {"traffic.interval_s": 125, "field.file": tmp_path / "n.csv"}
    assert "forwarding by the nodes 1 hop" in warning(funnel)
