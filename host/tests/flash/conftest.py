"""A small project, and virtual boards to flash it on."""

from contextlib import contextmanager, suppress

import pytest

from motefield.boards import load_board
from motefield.console import Console
from motefield.flash.attached import Attached
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.flash.scaffold import new
from motefield.flash.update import update
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.scenario.project import project_key
from motefield.virtual import VirtualBoard, World, blank_boards, image

SETTINGS = {"field.nodes": 4, "routing.protocol": "none", "traffic.interval_s": 20, "traffic.start_s": 2}


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.scenario = folder / "field.toml"
        new(folder, "harbour", settings=SETTINGS)
        self._app = (folder / "app.py").read_text()

    def app(self, addition):
        """Make app.py the generated one, followed by `addition`."""
        (self.folder / "app.py").write_text(self._app + addition)

    def firmware(self, node=1, settings=None):
        plan = Plan(load(self.scenario, settings))
        return firmware_for(plan, node, project_key(self.folder, plan), folder=self.folder)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "site")


@pytest.fixture
def flash_image(tmp_path):
    """flash_image(firmware or None, other files, k) makes the image of board k, and gives its path."""

    def make(firmware=None, files=None, index=0):
        path = tmp_path / f"flash{index}.img"
        image.blank(path, load_board("pico-nm3").mcu.flash_kb)
        image.write_files(path, (installed_files(firmware) if firmware else {}) | (files or {}))
        return path

    return make


@pytest.fixture
def boards(tmp_path):
    """`with boards(count)` gives boards behind ports, in real time, on any images that `flash_image` made."""
    return lambda count=1, kind="pico-nm3": blank_boards(kind, count, tmp_path)


@pytest.fixture
def cut_updates(boards):
    """cut_updates(image, firmware) gives a function that updates the image, as it is now, until a power cut.

    That takes the flash operation to cut at, or None, and gives how many operations there were.
    """

    def prepare(path, firmware):
        start = path.read_bytes()

        def update_until(cut):
            path.write_bytes(start)
            with boards() as (board,), Attached(board.port) as attached:
                board.serial.native_usb = True
                stopped, before = attached.stop(), board.flash_operations
                board.cut_after(cut)
                with suppress(OSError):
                    update(*stopped, firmware)
                assert board.powered == (cut is None)
                return board.flash_operations - before

        return update_until

    return prepare


@pytest.fixture
def lockstep():
    """`with lockstep(image)` gives a board that has just been powered, its world and its console."""

    @contextmanager
    def start(path, kind="pico-nm3"):
        with World() as world:
            board = VirtualBoard(world, load_board(kind), path)
            board.power(True)
            yield board, world, Console(board.serial, "board", lambda: world.now_ns / 1e9)

    return start
