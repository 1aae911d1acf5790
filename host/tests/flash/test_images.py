"""Installing MicroPython itself, against stand-ins for the boot loaders' drive and programs."""

import os
import struct
from types import SimpleNamespace

import pytest
from serial.tools import list_ports

from motefield.boards import load_board
from motefield.errors import InputError, RunError
from motefield.flash.deploy import flash
from motefield.flash.install import Target, install
from motefield.flash.interpreter import check_image, install_image, wait_for_loader
from motefield.flash.scaffold import new
from motefield.virtual import blank_boards, read_files, write_files

RP2040, RP2350 = 0xE48BFF56, 0xE48BFF59


def uf2(family):
    head = struct.pack("<8I", 0x0A324655, 0x9E5D5157, 0x2000, 0x10000000, 256, 0, 1, family)
    return head + bytes(476) + struct.pack("<I", 0x0AB16F30)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """stand_in(name, shell commands) puts a program on the PATH, and gives the file of its arguments."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def make(name, then=""):
        (tmp_path / name).write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\n{then}\n')
        (tmp_path / name).chmod(0o755)
        return tmp_path / f"{name}.arguments"

    return make


@pytest.mark.parametrize(
    ("board", "content"),
    [
        ("pico-nm3", uf2(RP2350)),
        ("pico-nm3", uf2(RP2040)[:-1]),
        ("heltec-v3", uf2(RP2040)),
        ("pyboard-d-nm3", b"<html>"),
    ],
    ids=["family", "short", "kind", "page"],
)
def test_a_wrong_image_is_refused(board, content, tmp_path):
    (tmp_path / "image").write_bytes(content)
    with pytest.raises(InputError, match=r"micropython\.org/download/[A-Z]"):
        check_image(tmp_path / "image", load_board(board))


def test_uf2_is_copied_to_the_drive(tmp_path):
    (tmp_path / "drive").mkdir()
    image = tmp_path / "pico.uf2"
    image.write_bytes(uf2(RP2040))
    check_image(image, load_board("pico-nm3"))
    with pytest.raises(InputError, match="no UF2 drive"):
        install_image(image, load_board("pico-nm3"), "unused", tmp_path / "drive", False)
    (tmp_path / "drive" / "INFO_UF2.TXT").write_text("UF2 Bootloader v3.0\n")
    install_image(image, load_board("pico-nm3"), "unused", tmp_path / "drive", False)
    assert (tmp_path / "drive" / "firmware.uf2").read_bytes() == uf2(RP2040)


def test_dfu_util_is_run_and_its_failure_passed_on(stand_in, tmp_path):
    arguments = stand_in("dfu-util", "echo 'No DFU capable USB device available'; exit 74")
    with pytest.raises(RunError, match="dfu-util failed: No DFU capable"):
        install_image(tmp_path / "a b.dfu", load_board("pyboard-d-nm3"), "unused", None, False)
    expected = ["--device", "0483:DF11", "--alt", "0", "--download", str(tmp_path / "a b.dfu")]
    assert arguments.read_text().splitlines() == expected


@pytest.mark.validate
def test_esptool_runs_and_then_the_project_is_flashed(stand_in, boards, tmp_path):
    arguments = stand_in("esptool")
    image = tmp_path / "t3.bin"
    image.write_bytes(b"\xe9" + bytes(99))
    new(tmp_path / "site", "harbour", board="lilygo-t3", region="EU868", settings={"field.nodes": 3})
    with boards(1, "lilygo-t3") as (board,):
        (done,) = flash(tmp_path / "site", port=board.port, node=1, image=image)
    assert done.outcome == "installed"
    expected = ["--chip", "esp32", "--port", board.port, "write-flash", "0x1000", str(image)]
    assert arguments.read_text().splitlines() == expected


@pytest.mark.validate
def test_a_boot_loader_that_comes_late_under_another_name_is_waited_for(
    stand_in, boards, tmp_path, monkeypatch
):
    arguments = stand_in("esptool")
    image = tmp_path / "xiao.bin"
    image.write_bytes(b"\xe9" + bytes(99))
    new(tmp_path / "site", "harbour", board="xiao-sx1262", region="EU868", settings={"field.nodes": 3})
    with boards(1, "xiao-sx1262") as (board,):
        running = SimpleNamespace(
            device=os.path.realpath(board.port), location="1-4:1.0", vid=0x303A, pid=0x4001
        )
        loader = SimpleNamespace(device="/dev/loader", location="1-4:1.1", vid=0x303A, pid=0x1001)
        elsewhere = SimpleNamespace(device="/dev/other", location="1-5:1.0", vid=0x303A, pid=0x1001)
        on_the_bus = iter([[running], [elsewhere], [elsewhere, loader]])
        monkeypatch.setattr(list_ports, "comports", lambda: next(on_the_bus, [running]))
        (done,) = flash(tmp_path / "site", port=board.port, node=1, image=image)
    assert done.outcome == "installed"
    assert arguments.read_text().splitlines()[:4] == ["--chip", "esp32s3", "--port", "/dev/loader"]


def test_a_dfu_loader_is_waited_for(stand_in, tmp_path):
    stand_in("dfu-util", 'echo x >> "$0.calls"; [ $(wc -l < "$0.calls") = 3 ] && echo "Found DFU"')
    wait_for_loader(load_board("pyboard-d-nm3"), None, None)
    assert (tmp_path / "dfu-util.calls").read_text() == "x\n" * 3


@pytest.mark.parametrize("own", [b"", b"#pyb.usb_mode('VCP+MSC')\nA = 1"])
def test_a_pyboard_stops_showing_its_flash_as_a_drive(project, tmp_path, own):
    firmware = project.firmware(settings={"board": "pyboard-d-nm3"})
    with blank_boards("pyboard-d-nm3", 1, tmp_path, speed=5) as (board,):
        board.power(False)
        write_files(board.image, {"boot.py": own} if own else {})
        board.power(True)
        install([Target(board.port, firmware)])
    boot = read_files(board.image)["boot.py"]
    assert boot.startswith(own) and b'\npyb.usb_mode("VCP")' in boot
