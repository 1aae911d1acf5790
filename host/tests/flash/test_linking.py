"""A linked program does on real MicroPython what its source does on CPython."""

import re
import subprocess
import sys

import pytest

from motefield.boards.interpreter import micropython
from motefield.flash.linking import Source, link
from motefield.flash.linking.outline import Uses
from motefield.flash.modules import linked
from motefield.resources import CORE

LIMITS = """LIMIT = 3
NEGATIVE = -LIMIT
UNWANTED_TOO = 4
FIRST, SECOND = range(2)
"""
OURS = '''"""Unwanted."""
from . import limits
from .limits import LIMIT, NEGATIVE, SECOND
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Unwanted
else:
    Protocol = object
def early():
    return _LATE
_LATE = 1
_FOLDED = 2 * LIMIT
_LARGE = -_FOLDED << 40
_CHANGED = 4
_CHANGED += 1
def numbers():
    return early(), _LARGE, _CHANGED, NEGATIVE**2, limits.FIRST, SECOND
def shadows(code, times):
    ord = chr(code)
    return [ord * times for eval in (0,)]
class Port(Protocol):
    pass
class Base:
    __slots__ = (
        "__dict__", "unwanted",
    )
    def __init__(self):
        self._count, self._total = 1, 2
    def public(self, wanted: "Unwanted", times=1):
        return self._private(wanted * times)
    def _private(self, wanted):
        return [wanted + LIMIT + self._count for wanted in (wanted,)][0]
    def never_called(self, unwanted):
        from . import spare
        return spare.ANSWER
    def __len__(self):
        return self._total
    size = __len__
if LIMIT:
    class Conditional(Base):
        def _private(self, wanted):
            return "conditional", self._total
def local():
    class Local(Base):
        def _private(self, wanted):
            return "local", super()._private(wanted)
    return Local()
class Abstract(Base):
    def _private(self, wanted):
        raise NotImplementedError
class Other:
    def __init__(self):
        self._mine = "mine"
    def mine(self):
        return self._mine
class Quiet:
    def loud(self):
        return self._word() + self._end()
    def _word(self):
        return "hush"
    def _end(self):
        return "."
class Quieter(Quiet):
    def _end(self):
        return self._dots()
    def _dots(self):
        return "..."
def quiet():
    return Quieter()
class Node:
    is_sink = False
    sleep = None
def serve(node, calls):
    if calls.append(1) and node.is_sink:
        return "of a sink"
    elif node.sleep and node.sleep.wakes():
        return "asleep"
    try:
        return node.is_sink or "relay", calls
    finally:
        if node.is_sink:
            print("of a sink")
def steps(node):
    if node.is_sink:
        yield "of a sink"
'''
SOURCES = {"__init__": "", "limits": LIMITS, "spare": "ANSWER = 42", "ours": OURS}
FACTS = {"is_sink": False, "sleep": None}


def built(program):
    sources = [
        Source(f"motecore.{name}".removesuffix(".__init__"), "motecore", text.encode())
        for name, text in SOURCES.items()
    ]
    code = link(sources, [], Uses(), [program.encode()], FACTS)
    return {f"motecore/{name.partition('.')[2] or '__init__'}.mpy": one.code for name, one in code.items()}


def printed_by(interpreter, folder, files, program):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    done = subprocess.run([*interpreter, "-c", program], cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "code",
    [
        "print(ours.numbers())",
        "print(ours.Conditional().public(1), ours.local().public(wanted=1, times=2))",
        "print(len(ours.Base()), ours.Base().size(), ours.Base().never_called(0))",
        "ours.LIMIT = 10; print(ours.Base()._private(1))",
        "setattr(ours, 'LIMIT', 10); print(ours.Base().public(1), ours.NEGATIVE)",
        "print(getattr(ours, 'LIM' + 'IT'), getattr(ours.Base(), 'never' + '_called')(0))",
        "print(ours.Base().public(**{'wan' + 'ted': 1}))",
        "print(sorted(ours.Base().__dict__))",
        "from motecore.limits import *; print(FIRST, LIMIT)",
        "print(ours.serve(ours.Node(), []), list(ours.steps(ours.Node())))",
        "node = ours.Node(); node.is_sink = True; print(ours.serve(node, []), list(ours.steps(node)))",
        "class Mine(ours.Base):\n def _private(self, x): return self._count + x\nprint(Mine().public(5))",
        "class Mine(ours.Base): pass\nit = Mine(); it.chr = it._1 = 9; print(it.public(1), len(it))",
        "print(ours.Quiet().loud(), ours.Quieter().loud())",
        "class Mine(type(ours.quiet())):\n def _word(self): return 'mine'\nprint(Mine().loud())",
        "print(ours.quiet().loud())",
        "print(ours.shadows(65, 2))",
        "made = ours.local(); ours.Other.__init__(made); print(made.public(1), ours.Other.mine(made))",
        "class Both(ours.Base, ours.Other): pass\n"
        "both = Both(); ours.Other.__init__(both); print(both.public(1), len(both), both.mine())",
    ],
)
def test_a_users_program_prints_what_it_does_on_cpython(tmp_path, code):
    program = "from motecore import ours\n" + code
    sources = {f"motecore/{name}.py": text.encode() for name, text in SOURCES.items()}
    expected = printed_by([sys.executable, "-S"], tmp_path / "source", sources, program)
    assert "Traceback" not in expected
    assert printed_by([micropython()], tmp_path / "board", built(program), program) == expected


def test_what_nothing_reaches_takes_no_heap():
    files = built("from motecore import ours; ours.Base().public(ours.numbers(), ours.serve)")
    assert "motecore/spare.mpy" not in files
    assert not re.search(
        rb"(?i)unwanted|never_called|Abstract|of a sink|_FOLDED|NEGATIVE", b"".join(files.values())
    )


def test_classes_that_a_user_does_not_name_share_the_names_of_their_fields():
    code = b"".join(built("from motecore import ours; ours.local().public(ours.Other().mine())").values())
    assert b"_mine" in code and b"_count" not in code
    assert b"_word" not in b"".join(built("from motecore import ours; ours.quiet().loud()").values())


def test_a_sensors_function_changes_nothing_of_ours():
    assert built("import machine; getattr(machine, machine.never_called)(**{})") == {}


def test_a_traceback_names_the_real_module_and_line(tmp_path):
    program = "from motecore.security.ccm import Ccm; Ccm(None).seal(bytes(10), b'')"
    (tmp_path / "mine.py").write_text(program)
    files = {module.file: module.code for module in linked(["mine"], [tmp_path], set(), {}).values()}
    printed = printed_by([micropython()], tmp_path / "board", files, "import mine")
    places = re.findall(r'File "motecore.security.ccm", line (\d+), in (\w+)\n', printed)
    lines = (CORE / "security" / "ccm.py").read_text().split("\n")
    assert places[0][1] == "seal" and "._apply(" in lines[int(places[0][0]) - 1]
    assert "encrypt(" in lines[int(places[-1][0]) - 1]
