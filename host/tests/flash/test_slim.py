"""What is left of motefield's own modules on a board, and that users' code still finds what it needs."""

import subprocess
import sys
from types import ModuleType
from unittest.mock import patch

import pytest

from motefield.errors import InputError
from motefield.flash.modules import needed
from motefield.flash.slim import slimmed
from motefield.flash.slim.sources import Sources
from motefield.flash.slim.spared import mentions, spared_in
from motefield.interpreter import micropython

BASE = b'''"""A module."""
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
NEVER = -1
_SIZE = (4 |
         1)
_RAW = b"x"
class Port(Protocol):
    def send(self): ...
class Base:
    def abstract(self):
        """Supplied by a subclass."""
        raise NotImplementedError
    def fill(self, value: int, spare: int = 0) -> None:
        self._items: list = [value, _RAW] * _SIZE
        self._seen = spare
'''
DERIVED = b"""from . import base
from .base import NEVER, Base
class Derived(Base):
    def _count(self, other, error):
        try:
            return self._items, NEVER**2, base.NEVER, other._seen
        except ValueError as error:
            return error
"""
SOURCES = Sources({"kit": b"", "kit.base": BASE, "kit.derived": DERIVED}, {"kit"})


def lines(module, spared=()):
    return {at: line for at, line in enumerate(slimmed(SOURCES, module, spared).split("\n"), 1) if line}


def test_what_never_runs_goes_and_each_statement_keeps_its_line():
    assert lines("kit.base") == {
        8: "_0 = b'x'",
        9: "Port = object",
        11: "class Base:",
        15: "    def fill(_1, _2, spare=0):",
        16: "        _1._0 = [_2, _0] * 5",
        17: "        _1._seen = spare",
    }


def test_a_subclass_keeps_the_numbers_of_its_base():
    assert lines("kit.derived") == {
        1: "from . import base",
        2: "from .base import Base",
        3: "class Derived(Base):",
        4: "    def _1(_0, _1, error):",
        5: "        try:",
        6: "            return (_0._0, (-1) ** 2, -1, _1._seen)",
        7: "        except ValueError as error:",
        8: "            return error",
    }


def test_a_spared_name_changes_no_other():
    found = lines("kit.base", {"NEVER", "_items", "value"})
    assert (found[5], found[16]) == ("NEVER = -1", "        _1._items = [value, _0] * 5")


def outcome(source):
    """Of one more module of ours, run on CPython after slimming."""
    texts = {"kit": b"", "kit.base": BASE, "kit.more": source.encode()}
    sources = Sources(texts, {"kit"})
    for name in texts:
        module = sys.modules[name] = ModuleType(name)
        module.__package__, module.__path__ = "kit", []
        exec(slimmed(sources, name, ()), vars(module))
        setattr(sys.modules["kit"], name.rpartition(".")[2], module)
    return module.result


@pytest.fixture
def own_modules():
    with patch.dict(sys.modules):
        yield


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("BUS = 0\nif True:\n    BUS = 2\nresult = BUS", 2),
        ("BAUD = 1\nclass Fast:\n    BAUD = 2\nresult = BAUD, Fast.BAUD", (1, 2)),
        ("from .base import NEVER as never\nresult = never", -1),
        ("from .base import NEVER\nNEVER += 3\nresult = NEVER", 2),
        ("import kit.base as base\nresult = base.NEVER", -1),
        ("from . import base\nbase.NEVER = 5\nresult = base.NEVER", 5),
        ("def late():\n    from .base import NEVER\n    return NEVER\nresult = late()", -1),
    ],
)
def test_a_new_driver_may_use_constants_as_python_allows(source, result, own_modules):
    assert outcome(source) == result


@pytest.mark.parametrize(
    "source",
    [
        "import kit.base as base\nclass Mine(base.Base): pass",
        "from .base import Base\nclass Log: pass\nclass Mine(Log, Base): pass",
    ],
)
def test_a_class_whose_members_cannot_be_numbered_is_refused(source, own_modules):
    with pytest.raises(InputError, match=r"kit.more: .* one base"):
        outcome(source)


def on_micropython(folder, source):
    (folder / "mine.py").write_text(source)
    for module in needed(["mine"], [folder]).values():
        (folder / "board" / module.file).parent.mkdir(parents=True, exist_ok=True)
        (folder / "board" / module.file).write_bytes(module.code)
    command = [micropython(), "-c", "import mine"]
    done = subprocess.run(command, cwd=folder / "board", capture_output=True, text=True)
    return done.stdout + done.stderr


SYNC = "from motecore.sync import Sync\n"
TRACK = "from motecore.cluster.track import Track\n"
SHORT = "class Mine(Sync):\n  def __init__(self):\n    super().__init__(1, 0, 7, 9)\n"
SHORT += "    self._0 = self._1 = self._2 = None\nprint(Mine().guard_us(0))"
MIXED = "class Mine(Sync, Track):\n  def __init__(self):\n    Sync.__init__(self, 1, 0, 7, 9)\n"
MIXED += "    Track.__init__(self)\nprint(Mine().guard_us(10**6))"


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("from motecore.port import NEVER; print(NEVER)", "-1"),
        ("from motecore.node import NEVER as never; print(never)", "-1"),
        ("from motecore.port import *; print(NO_ROUTE)", "no_route"),
        ("import motecore.port; print(motecore.port.SENT, getattr(motecore.port, 'NO_ACK'))", "sent no_ack"),
        (SYNC + "print(Sync(most_guard_us=9, jitter_us=7, ppm=0, period_us=1).guard_us(at_us=5))", "7"),
        (SYNC + "print(Sync(1, 0, **{'jitter_us': 7, 'most_guard_us': 9}).guard_us(5))", "7"),
        (SYNC + "sync = Sync(1, 0, 7, 9); sync._jitter_us += 1; print(sync.guard_us(5))", "8"),
        (
            "from motecore import port; print(*[getattr(port, name) for name in 'NO_ACK SENT'.split()])",
            "no_ack sent",
        ),
        (SYNC + SHORT, "7"),
        (SYNC + TRACK + MIXED, "7"),
        ("from motecore.routing import recent; recent._SIZE = 2; print(len(recent.Recent()._ring))", "2"),
    ],
)
def test_a_users_module_finds_the_core_as_it_is_written(tmp_path, source, printed):
    assert on_micropython(tmp_path, source) == printed + "\n"


def test_only_what_is_mentioned_is_spared():
    assert spared_in(BASE, mentions(b"'Of _SIZE.'\nfrom kit.base import *\nprint('*', NEVER, value)")) == {
        "NEVER"
    }


def test_a_traceback_gives_the_line_of_the_source(tmp_path):
    (module,) = [one for one in needed(["motecore.frame.varint"], []).values() if "varint" in one.name]
    line = module.source.read_text().split("\n").index('    raise BadFrame("unfinished number")') + 1
    printed = on_micropython(tmp_path, "from motecore.frame.varint import take; take(b'', 0)")
    assert f'File "motecore.frame.varint", line {line}, in take' in printed
