"""The makers' own clients on our XBee and Micro-Modem models."""

import json
import logging
import os
import select
import threading
from types import SimpleNamespace

import pytest
from chips.desk import talk

from motefield.devices.chip import S
from motefield.devices.micromodem import MicroModem
from motefield.devices.xbee import XBee


@pytest.fixture
def serial_port(desk):
    """serial_port(chip) is the path of a terminal to that chip. Hold `desk.lock` to use the desk."""
    tty = pytest.importorskip("tty", reason="needs a pseudo-terminal")
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    desk.lock, stop, threads = threading.Lock(), threading.Event(), []

    def pump(chip):
        while not stop.is_set():
            data = os.read(ours, 4096) if select.select([ours], [], [], 0.01)[0] else b""
            stop.wait(0.05 if data else 0)  # digi-xbee sits out its timeout if a reply beats it to its wait
            with desk.lock:
                os.write(ours, talk(desk, chip, data, 0.2))

    def attach(chip):
        threads.append(threading.Thread(target=pump, args=[chip]))
        threads[-1].start()
        return os.ttyname(theirs)

    yield attach
    stop.set()
    for thread in threads:
        thread.join()
    os.close(ours)
    os.close(theirs)


@pytest.mark.validate
@pytest.mark.parametrize("api", [1, 2])
def test_digi_xbee_and_our_driver_reach_one_state_and_hear_each_other(desk, serial_port, api):
    from digi.xbee.devices import Raw802Device

    (ours,) = desk.motes("pico-xbee")
    chip = desk.chip(XBee, 9)
    assert talk(desk, chip, b"+++", 1.1) == b"OK\r"
    assert talk(desk, chip, b"ATAP%d\rATCN\r" % api) == b"OK\rOK\r"
    device = Raw802Device(serial_port(chip), 9600, _sync_ops_timeout=20)
    device.open()
    try:
        for name, value in {"MM": b"\x02", "AO": b"\x02", "CH": b"\x0f", "MY": b"\x00\x01"}.items():
            device.set_parameter(name, bytearray(value))
        device.send_data_broadcast(b"\x7e\x7d\x11\x13theirs")
        with desk.lock:
            assert chip.state() == ours.chip.state() | {"api": api}
            assert ours.frames() == [b"\x7e\x7d\x11\x13theirs"]
            ours.send(b"\x7e\x7d\x11\x13ours")
        assert device.read_data(60).data == b"\x7e\x7d\x11\x13ours"
    finally:
        device.close()
    assert not chip.refused


def test_an_xbee_needs_silence_around_the_pluses_and_the_right_baud_rate(desk):
    chip = desk.chip(XBee)
    assert talk(desk, chip, b"+++", 2) == b""  # too soon after boot, so they go on the air
    assert [signal.payload for *_, signal in desk.sent] == [b"+++"]
    chip.host_baud = 115_200
    assert talk(desk, chip, b"+++", 2) == b""
    chip.host_baud = 9600
    assert talk(desk, chip, b"+++", 2) + talk(desk, chip, b"ATCH5\rATCH\r") == b"OK\rERROR\rC\r"


def test_an_xbee_with_zigbee_firmware_is_named_as_such(desk):
    (mote,) = desk.motes("pico-xbee")
    mote.chip.saved["VR"] = 0x100D
    mote.boot()
    desk.run(5)
    assert "install the 802.15.4 one" in mote.driver.fault


def test_an_xbee_without_a_reset_pin_is_found_at_the_rate_of_the_last_boot(desk):
    mote, other = desk.motes("pico-xbee", "pico-xbee")
    del mote.description["link"]["pins"]["reset"]
    mote.boot()
    mote.send(b"again")
    assert other.frames() == [b"again"] and mote.driver.restarts == 0


def test_acomms_and_our_driver_reach_one_state_and_hear_each_other(desk):
    from acomms import Micromodem

    ours, other = desk.motes("pico-micromodem", "pico-micromodem")
    chip = desk.chip(MicroModem)
    client = Micromodem(unified_log=logging)
    client.connection = SimpleNamespace(write=lambda text: chip.write(text.encode()))
    frames, statistics, pings = [], [], []
    client.rxframe_listeners.append(lambda frame: frames.append(bytes(frame.data)))
    client.cst_listeners.append(lambda cst, message: statistics.append(cst["snr_in"]))
    client.mpr_listeners.append(lambda reply: pings.append(reply.owtt))

    def serve():
        """What its serial thread does, in virtual time."""
        for _ in range(50):
            client._process_outgoing_nmea()
            desk.run(0.1)
            for line in chip.read().decode().splitlines(keepends=True):
                client._process_incoming_nmea(line)

    client.set_config("SRC", 1, response_timeout=None)
    serve()
    assert client.id == 1 and chip.state() == ours.chip.state()
    client.send_packet_data(2, bytearray(b"by cycle"), rate_num=1)
    serve()
    client.send_tdp(2, bytearray(b"flexible"), rate_num=1)
    serve()
    assert other.frames() == [b"by cycle", b"flexible"]
    other.send(b"ours")
    desk.trips_ns[3] = S
    client.send_ping(3)
    serve()
    assert (frames, statistics, pings, ours.driver.quality) == ([b"ours"], [9.0], [0.5], 90)
    assert not chip.refused


@pytest.mark.validate
def test_the_micro_modem_reference_sentences(desk, reference):
    vectors = json.loads((reference / "vectors" / "micromodem_nmea.json").read_text())
    chip = desk.chip(MicroModem)
    chip.settings["SRC"] = "1"
    said = b"".join(talk(desk, chip, line.encode(), 1.5) for line in vectors["host_to_modem"]).decode()
    assert all(
        line in said for line in vectors["modem_to_host"][:6] if "CADRQ" not in line
    )  # that has a time
    asked, answered = vectors["real_exchange"]
    assert talk(desk, chip, asked.encode() + b"\r\n").decode().strip() == answered
    (mote,) = desk.motes("pico-micromodem")
    mote.feed("".join(vectors["modem_to_host"]).encode())
    assert mote.frames() == [b"Hello"]


@pytest.mark.validate
def test_the_xbee_reference_frames(desk, reference):
    frames = json.loads((reference / "vectors" / "xbee_frames.json").read_text())["frames"]
    mote, other = desk.motes("pico-xbee", "pico-xbee")
    for frame in frames[4:6]:
        mote.feed(bytes.fromhex(frame["ap1"]))
    assert [event[2:] for event in mote.events] == [(b"Hi", -400), (b"Hi", -940)]
    other.stalled = True
    for api in (1, 2):
        talk(desk, other.chip, bytes.fromhex("7e000508004150") + bytes([api, 0x66 - api]))
        desk.sent.clear()
        replies = [talk(desk, other.chip, bytes.fromhex(frame[f"ap{api}"])) for frame in frames[:4]]
        assert [signal.payload for *_, signal in desk.sent] == [
            b"Hello",
            b"~}\x11\x13",
            bytes(12),
            b"\x7c\x01",
        ]
        assert replies[0].hex() == frames[7][f"ap{api}"]
