"""Updates, new keys, outputs and diagnosis in emulated fields, behind the real gateway."""

import numpy as np
import pytest
from common import LONG
from gateway.desk import plan_of, rows
from gateway.emulated import EmulatedField

from motecore.frame import kind_of, kinds
from motecore.frame.packet import stamped
from motecore.update import wire
from motefield.emulator.cipher import SharedCcm
from motefield.errors import InputError
from motefield.flash.package import paged
from motefield.flash.tickets import offer, rekey_ticket, update_ticket
from motefield.gateway import switching
from motefield.gateway.rollouts import tickets
from motefield.medium import SENT
from motefield.scenario.project import read_key

HOUR_S = 3600
VALVE = {"outputs.valve": {"pin": 2, "longest_s": 3600, "nodes": [3], "expiry_s": 300}}


@pytest.fixture
def field(reported):
    """A line of LoRa motes that each hear only the next, with a fifth of frames lost."""

    def make(settings=None, places=(0, 300, 600, 900), builds=False, sleep=False, source="vineyard"):
        nodes = [{"id": node, "position_m": [x, 0, 0]} for node, x in enumerate(places or ())]
        line = {"field": {"nodes": len(nodes), "layout": "uniform"}, "nodes": nodes} if places else {}
        line |= {"power.sleep": sleep, "traffic.packets": 10**6, "link.loss": 0.2, "health.interval_s": 7200}
        return reported(source, line | (settings or {}), builds)

    return make


def edit(field):
    with (field.project / "app.py").open("a") as file:
        file.write("\nLIMIT = 42\n")


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, marks=pytest.mark.validate),
        {"sleep": True},
        pytest.param({"source": "greenhouse", "places": None, "sleep": None}, marks=LONG),
        pytest.param({"source": "harbour", "places": None, "sleep": None}, marks=LONG),
    ],
    ids=["awake", "asleep", "clusters", "acoustic"],
)
def test_an_update_goes_to_one_mote_and_then_to_all(field, options):
    field = field(builds=True, **options)
    edit(field)
    field.update()
    number = tickets(field.database, "update")[0].number
    field.go(24 * HOUR_S, lambda: "done" in field.states().values())
    assert sorted(field.states().values())[:2] == ["done", "waiting"]
    assert field.update().forecast is None  # it only follows the one under way
    field.go(48 * HOUR_S, lambda: set(field.states().values()) == {"done"}, 60)
    assert {(one.number, one.state) for one in tickets(field.database, "update")} == {(number, "done")}
    assert field.catches_up()


def forecast_and_emulated(folder, source, seed):
    """The hours that an edit takes, and the most of a battery, beyond what a twin field spends without it."""
    settings = {"seed": seed, "traffic.packets": 10**6, "link.loss": 0.2}
    field, twin = (EmulatedField(folder / name, source, settings, builds=True) for name in ("field", "twin"))
    with field.database, twin.database:
        field.until_reported()
        edit(field)
        forecast = field.update().forecast
        took_s = field.go(96 * HOUR_S, lambda: set(field.states().values()) == {"done"}, 120)
        field.go(2 * HOUR_S)
        twin.go(field.now_s - twin.now_s, step_s=120)
    share = max(twin.batteries.left() - field.batteries.left())
    print(f"{source}, seed {seed}: {took_s / HOUR_S:.1f} hours and {share:.2%}")
    return (forecast.duration_s / HOUR_S, forecast.battery_share), (took_s / HOUR_S, share)


@pytest.mark.validate
@pytest.mark.long
@pytest.mark.parametrize("source", ["vineyard", "harbour"])
def test_the_forecast_is_within_a_factor_of_two_of_emulated_updates(tmp_path, source):
    runs = [forecast_and_emulated(tmp_path / str(seed), source, seed) for seed in (811, 812, 813)]
    forecast, emulated = np.mean(runs, axis=0)
    assert all(emulated / 2 < forecast) and all(forecast < 2 * emulated)


@pytest.mark.validate
def test_an_edit_that_is_taken_back_is_withdrawn(field):
    field = field(builds=True)
    app, before = (field.project / "app.py").read_text(), field.motes[1].stored["firmware"]
    edit(field)
    field.update()
    field.off(0)
    (field.project / "app.py").write_text(app)
    assert set(field.update().states.values()) == {"up to date"}
    field.on(0)
    field.go(2 * HOUR_S)
    assert field.motes[1].stored["firmware"] == before


def test_a_stolen_motes_flash_updates_no_other_and_an_old_ticket_does_nothing(field):
    field = field(builds=True)
    edit(field)
    field.update(nodes=[1])
    (old,) = tickets(field.database, "update")
    mote, first = field.motes[1], field.motes[1].stored["firmware"]
    field.go(6 * HOUR_S, lambda: field.states() == {1: "done"})
    (field.project / "app.py").write_text(
        (field.project / "app.py").read_text().replace("\nLIMIT = 42\n", "")
    )
    field.update(nodes=[1])
    field.go(6 * HOUR_S, lambda: field.states() == {1: "done"})
    assert mote.stored["firmware"] == first  # so the old ticket's tag fits again

    config, (name, _) = field.motes[2].node.config, paged(b"evil", 64)
    loot = [bytes.fromhex(config[slot]["key"]) for slot in ("security", "keys")]
    forged = [update_ticket(key, 2**32 - 1, name, first, b"evil one") for key in loot]
    held = dict(mote.stored)
    for ticket in [old.data, *forged]:
        mote.soon("on_command", bytes((kinds.UPDATE,)) + ticket)
    for key in loot:
        mote.soon("on_command", offer(1, rekey_ticket(key, 2**32 - 1, bytes(16))))
    field.go(HOUR_S)
    assert all(mote.stored.get(key) == held.get(key) for key in ("update", "firmware", "key", "next_key"))


def test_a_forged_chunk_is_never_kept(field):
    field = field(builds=True)
    edit(field)
    field.update(nodes=[3])
    (ticket,), mote = tickets(field.database, "update"), field.motes[3]
    mote.soon("on_command", bytes((kinds.UPDATE,)) + ticket.data)
    size = int.from_bytes(ticket.package[:3])
    assert size < ticket.package[3]
    mote.soon("dispatch", wire.CHUNK.pack(2, int.from_bytes(ticket.package[4:6]), 0) + bytes(size), None)
    field.advance(field.now_s + 0.001)
    assert (mote.node.counters["forged_pages"], mote.package) == (1, b"")
    field.go(6 * HOUR_S, lambda: field.states() == {3: "done"})
    assert field.states() == {3: "done"}


@pytest.mark.parametrize("sleep", [False, pytest.param(True, marks=LONG)], ids=["awake", "asleep"])
def test_rekey_shuts_one_out_and_brings_back_one_that_was_off(field, sleep):
    field = field(places=(0, 300, 600, 900, -300), sleep=sleep)
    old_key, frames = read_key(field.project), []
    field.off(3)
    field.rekey(without=[4])
    field.go(24 * HOUR_S, lambda: [field.states("rekey")[node] for node in range(3)] == ["done"] * 3, 60)
    field.engine.watchers.append(
        lambda kind, at, index, slot, *_: (
            kind == SENT and index < 3 and frames.append(field.medium.frames[slot])
        )
    )
    field.on(3)
    field.go(72 * HOUR_S, lambda: field.states("rekey")[3] == "done", 120)
    assert field.states("rekey") == {0: "done", 1: "done", 2: "done", 3: "done", 4: "shut out"}
    field.off(2)
    field.on(2)
    field.go(4 * HOUR_S, step_s=600)
    assert field.statuses()[4].cause == "key"
    del field.ledger.generated_by_node[4]
    assert field.catches_up()

    new_key, stolen = read_key(field.project), field.motes[4]
    opened = {
        key: sum(SharedCcm(key).open(one[:10], one[10:]) is not None for one in frames)
        for key in (old_key, new_key)
    }
    assert (
        opened[old_key] == 0 and opened[new_key] == sum(kind_of(one) != wire.KEY.kind for one in frames) > 20
    )
    assert len({one[1:10] for one in frames if kind_of(one) != wire.KEY.kind}) == opened[new_key]
    assert not any(stolen.node.keys._unsealed(one.data) for one in tickets(field.database, "rekey"))
    field.rekey()
    assert not any(stolen.node.keys._unsealed(one.data) for one in tickets(field.database, "rekey"))
    assert new_key not in field.path.read_bytes() + b"".join(field.motes[1].stored.values())


def order(field, value="on", for_s=600):
    serial = switching.order(field.database, field.plan, 3, "valve", value, for_s, field.wall_s)
    return lambda: switching.standing(field.database, serial, field.wall_s).state


def is_open(field):
    return field.motes[3].node.outputs.is_active()


def test_an_output_is_confirmed_and_ends_at_an_order_a_reboot_or_a_flat_battery(field):
    field, reasons = field(VALVE), "SELECT reason FROM switchings WHERE NOT is_on ORDER BY time_ms"
    for end in (
        lambda: order(field, "off", None),
        lambda: (field.off(3), field.on(3)),
        lambda: field.motes[3].soon("on_vitals", 10, 0),
    ):
        state = order(field, for_s=3600)
        field.go(900, lambda: state() == "confirmed", 5)  # noqa: B023
        assert state() == "confirmed" and is_open(field)
        end()
        field.go(600, step_s=5)
        assert not is_open(field)
    assert [reason for (reason,) in rows(field.path, reasons)][-2:] == ["booted", "flat battery"]


@pytest.mark.parametrize(
    ("delay_s", "reboot", "answer"), [(250, False, "confirmed"), (301, False, "late"), (5, True, "rebooted")]
)
def test_an_order_that_is_held_up_opens_nothing(field, delay_s, reboot, answer):
    field, letters = field(VALVE), []
    field.collector._console.command = letters.append
    state = order(field)
    field.go(delay_s, step_s=1)
    if reboot:
        field.off(3)
        field.on(3)
    field.motes[3].soon("on_command", next(one for one in letters if one[5] == kinds.SWITCH)[5:])
    field.advance(field.now_s + 1)
    assert is_open(field) == (answer == "confirmed")
    field.go(HOUR_S, lambda: state() == answer)
    assert state() == answer


@pytest.mark.parametrize(
    ("node", "name", "value", "for_s", "cure"),
    [
        (3, "valv", "on", None, "valve"),
        (2, "valve", "on", None, "node 2 has no such output"),
        (3, "valve", 600, None, "give on or off"),
        (3, "valve", "on", 3601, "1 to 3,600 s"),
        (3, "valve", "on", float("nan"), "1 to 3,600 s"),
        (3, "valve", False, 60, "safe state"),
    ],
)
def test_a_bad_order_is_refused(desks, node, name, value, for_s, cure):
    desk = desks(plan_of(VALVE))
    with pytest.raises(InputError, match=cure):
        switching.switch_output(desk.path, node, name, value, for_s=for_s)


def test_status_names_the_cause_of_each_silence(field):
    field = field({"link.loss": 0}, places=(0, 300, 600, 900, -200, -640, 100, 50))
    assert not any(one.silent for one in field.statuses().values())
    field.motes[6].soon("on_vitals", 20, 0)
    field.motes[6].soon("on_condition", 3310, b"")
    field.go(600)
    for node in (1, 5, 6, 7):
        field.off(node)
    field.keys[7] = bytes(16)
    field.on(7)
    field.go(3 * HOUR_S, step_s=600)
    found = field.statuses()
    assert [one.cause for one in found.values()] == [
        None,
        None,
        "relay",
        "relay",
        None,
        "link",
        "battery",
        "key",
    ]
    assert "node 1," in found[3].why and "3.31 V" in found[6].why and found[1].silent and not found[4].silent

    field.gateway_runs = False
    field.go(3 * HOUR_S, step_s=600)
    assert field.statuses()[4].cause == "gateway"


def test_a_released_motes_report_is_read_and_a_faults_parts_are_joined(desk):
    desk.deliver(1, stamped(14, 1, 0) + bytes.fromhex("ff 0002 0003 04") + b"watchdog")
    for offset, part in ((9, b"ValueError\x1b"), (0, b"app.py:3 "), (9, b"ValueError\x1b")):
        desk.deliver(1, stamped(kinds.FAULT, 1, 0) + bytes((0, offset)) + part)
    desk.poll()
    query = "SELECT next_hop, settings_version, backlog, reset_cause, firmware FROM health WHERE node = 1"
    assert rows(desk.path, query) == [(2, 3, 4, "watchdog", None)]
    assert rows(desk.path, "SELECT kind, text FROM faults") == [("crash", "app.py:3 ValueError?")]
