import re
import sqlite3
import subprocess
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
import serial

from motefield import console
from motefield.files.sqlite import sqlite_uri
from motefield.resources import PACKAGE

POSIX_ONLY = re.compile(
    r"^\s*(import|from) (fcntl|grp|pty|pwd|resource|syslog|termios|tty)\b"
    r"|\bos\.(fork|killpg|mkfifo|openpty)\b",
    re.MULTILINE,
)


def test_only_virtual_boards_need_posix():
    found = {path for path in PACKAGE.rglob("*.py") if POSIX_ONLY.search(path.read_text(encoding="utf-8"))}
    assert {path.relative_to(PACKAGE).parts[0] for path in found} == {"virtual"}


def test_on_windows_a_port_opens_and_closes_without_resetting_an_esp32(monkeypatch):
    """The board's two transistors hold it in reset while RTS is set and DTR is not."""
    lines, states = {"dtr": False, "rts": False}, []

    def drive(**levels):
        for name, level in levels.items():
            lines[name] = level
            states.append((lines["dtr"], lines["rts"]))

    def open_as_windows(port):
        port.is_open = True
        drive(rts=port.rts, dtr=port.dtr)

    def close_as_windows(port):
        port.is_open = False
        drive(dtr=False, rts=False)

    monkeypatch.setattr(serial.Serial, "open", open_as_windows)
    monkeypatch.setattr(serial.Serial, "close", close_as_windows)
    monkeypatch.setattr(serial.Serial, "_update_dtr_state", lambda port: drive(dtr=port.dtr))
    monkeypatch.setattr(serial.Serial, "_update_rts_state", lambda port: drive(rts=port.rts))
    monkeypatch.setattr(console.list_ports, "comports", lambda: [SimpleNamespace(device="COM3", vid=0x10C4)])
    monkeypatch.setattr(console, "_ON_WINDOWS", True)
    with console.open_port("COM3"):
        assert states[-1] == (True, True)
    assert (False, True) not in states


@pytest.mark.parametrize(("system", "folder"), [("Windows_NT", "Scripts"), ("", "bin")])
def test_make_finds_the_virtual_environments_programs(program, system, folder):
    command = [program("make", "make"), "--dry-run", "demo", f"OS={system}"]
    assert f".venv/{folder}/motefield" in subprocess.check_output(
        command, cwd=Path(__file__).parents[2], text=True
    )


def test_sqlite_can_open_a_database_on_a_network_drive(tmp_path):
    """To Linux, //tmp/x is /tmp/x, so the first folder can play the server."""
    on_a_share = PureWindowsPath("/" + str(tmp_path / "field #1.db"))
    sqlite3.connect(sqlite_uri(on_a_share, "rwc"), uri=True).execute("CREATE TABLE t (a)").connection.close()
    assert (tmp_path / "field #1.db").exists()
