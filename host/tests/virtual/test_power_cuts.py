"""The power fails in the middle of each flash operation that a running mote makes."""

import contextlib

import pytest
from littlefs import LittleFSError

from motefield.bench.bench import Bench
from motefield.errors import RunError
from motefield.flash.layout import STATE
from motefield.virtual import read_files, write_files
from motefield.virtual.image import blank
from motefw.journal import Journal

NONCE = slice(1, 10)  # sender, epoch and counter


@pytest.fixture(scope="module")
def bench():
    with Bench(boards=["pico-nm3"]) as opened:
        yield opened


def start(bench):
    network = bench.start(2)
    nonces = []
    network.rig.world.listeners.append(
        lambda index, signal: signal.destination is None and nonces.append(signal.payload[NONCE])
    )
    network.wait_for_readings({1: 1})
    network.run(10)
    return network, nonces


def live(network, mote):
    """A setting, a boot, a block of nonces, and two readings from the log through the queue to the host."""
    mote.console.hear_only([0, 1])
    mote.reboot()
    network.wait(lambda: len(network.readings(1)) >= 3 or not mote.virtual.powered, 5 * network.interval_s)
    network.run(10)


@pytest.mark.validate
@pytest.mark.parametrize("node", [0, 1], ids=["sink", "source"])
def test_a_cut_at_each_operation_loses_nothing_and_repeats_nothing(bench, node):
    network, _ = start(bench)
    before = network[node].virtual.flash_operations
    live(network, network[node])
    operations = network[node].virtual.flash_operations - before
    assert operations > 8

    for cut in range(1, operations + 1):
        network, nonces = start(bench)
        mote = network[node]
        identity = {key: mote.status()[key] for key in ("node", "firmware", "chip_id")}
        mote.virtual.cut_after(cut)
        with pytest.raises(RunError):  # the console falls silent
            live(network, mote)
            mote.status()
        assert not mote.virtual.powered
        mote.power(True)
        status = mote.status()
        assert {key: status[key] for key in identity} == identity
        assert status["neighbours"] in (None, [0, 1])
        assert not status["loader"]["failures"]

        source = network[1]
        taken = sum(event[1] == "sample" for event in source.events)  # each said once it is logged
        network.wait_for_readings({1: len(network.readings(1)) + 2})
        network.wait(lambda: not source.status()["queued"], 20 * network.interval_s)  # noqa: B023
        network.run(0)
        logged = [sample[:3] for sample in source.samples()]
        arrived = {reading[:3] for reading in network.readings(1)}
        assert len(set(logged)) == len(logged) >= taken
        assert arrived <= set(logged)
        # Only a reading that the cut caught between the log and the queue is in the log alone.
        assert len(set(logged) - arrived) <= (node == 1), f"cut {cut}"
        assert len(set(nonces)) == len(nonces), f"cut {cut}"


def test_an_erased_board_repeats_no_nonce_and_no_readings_name(bench):
    network, nonces = start(bench)
    mote = network[1]
    board = mote.virtual
    firmware = {path: data for path, data in read_files(board.image).items() if not path.startswith(STATE)}
    boots = {mote.status()["boot"]}
    for _ in range(3):
        mote.power(False)
        blank(board.image, board.board.mcu.flash_kb)
        write_files(board.image, firmware)
        mote.power(True)
        boots.add(mote.status()["boot"])
        sent = len(nonces)
        network.run(2 * network.interval_s)
        assert len(nonces) > sent
    assert len(boots) == 4
    assert len(set(nonces)) == len(nonces)
    assert "replayed_frames" not in network[0].status()["counters"]


def test_a_full_disk_costs_the_oldest_samples_and_not_the_mote(bench, tmp_path):
    network, _ = start(bench)
    mote = network[1]
    mote.power(False)
    old = Journal(str(tmp_path))
    for _ in range(40):
        old.append(bytes(1000))
    write_files(
        mote.virtual.image, {f"{STATE}/log.d/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    )
    number = 0
    for blocks in (64, 8, 1):
        with contextlib.suppress(LittleFSError):
            while number := number + 1:
                write_files(mote.virtual.image, {f"mine{number}": bytes(4060 * blocks)})
    mote.power(True)
    assert mote.status()["logged"] == 40
    for _ in range(60):  # the log outgrows what a folder holds without a block of its own
        mote.console.sample(report=True)
    network.wait_for_readings({1: 61})
    log = list(mote.console.log())
    old_ones = log.count(bytes(1000))
    assert 0 < old_ones < 40 and len(log) - old_ones >= 60
