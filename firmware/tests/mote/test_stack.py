"""An RP2040's stack of 8 KB holds about 28 calls, and neither the emulator nor a virtual board minds more.

So the layers' calls are counted in an emulation, and those beneath each `Port` call on the firmware itself.
"""

import importlib
import json
import sys
import time
from functools import partial
from unittest import mock

import pytest

from motecore.frame.kinds import RESENT
from motecore.trace import CALLS
from motefield.emulator.emulation import Emulation
from motefield.flash.layout import STATE
from motefield.flash.nodes import firmware_for
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.sink.decoders.orders import order
from motefield.sink.post import letter

MOST_CALLS = 25  # the rest is for littlefs and an interrupt
# Above an event: main.py, the loader's `boot`, `run`, `turn`, and `tell`.
ABOVE = {"Node.boot": 6, "Node.on_command": 10, "Node.on_vitals": 9, "Node.on_condition": 10}
USUALLY_ABOVE = 5
# What else the layers call: the cipher, and an import, which costs as much as this many calls.
BENEATH = {"seal": 3, "open": 3, "_find_and_load": 8}
BENEATH |= {"Timer.start": 2, "Timer.stop": 2}  # the emulator's `set_alarm` is compiled, and so not seen
FIRMWARE = "(firmware)"

ALL_OF_BOOT_1 = bytes((RESENT, 0, 1, 0, 0))

SMALL = {"field.nodes": 8, "traffic.packets": 12}
STACKS = {
    "harbour": ("harbour", SMALL),
    "vineyard": ("vineyard", SMALL),
    "greenhouse": ("greenhouse", SMALL | {"traffic.packets": 40}),
    "yard": ("yard", {"field.nodes": 5, "traffic.packets": 1}),
    "factory": ("factory", {"field.nodes": 8, "run.duration_s": 40}),
    "highway": ("highway", {"field.nodes": 8, "run.duration_s": 2}),
    **{
        protocol: ("harbour", SMALL | {"routing.protocol": protocol, "traffic.packets": 4})
        for protocol in ("flooding", "static", "vbf", "dbr", "eedbr", "qelar", "eerfq")
    },
    **{
        protocol: ("harbour", SMALL | {"mac.protocol": protocol, "traffic.packets": 4})
        for protocol in ("csma", "tdma", "slotted-fama")
    },
}


def is_on_a_mote(frame):
    return frame.f_globals.get("__name__", "").startswith(("motecore", "motefw"))


def name_of(code):
    """Ways are joined by name, so a function's lambdas must not pass for one."""
    return code.co_qualname.replace("<lambda>", f"<lambda, line {code.co_firstlineno}>")


def watch(action, called):
    """Run `action`, and give `called` each frame that it enters with the mote's calls that led there."""

    def profile(frame, event, _):
        if event == "call":
            chain, caller = [], frame.f_back
            while caller and is_on_a_mote(caller):
                chain.append(name_of(caller.f_code))
                caller = caller.f_back
            called(frame, chain[::-1])

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)


@pytest.fixture
def beneath(tmp_path, monkeypatch):
    """Gives the most calls that the firmware makes for a call of its `Port`, that one included."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / STATE).mkdir(parents=True)
    for name in ("ticks_us", "ticks_diff", "sleep_us"):
        monkeypatch.setattr(time, name, lambda *_: 0, raising=False)
    plan = Plan(load("harbour", SMALL))
    config = json.loads(json.dumps(firmware_for(plan, plan.members[-1].id, bytes(16)).config))
    with mock.patch.dict(
        sys.modules, {name: mock.MagicMock() for name in ("machine", "select", "cryptolib")}
    ):
        mote = importlib.import_module("motefw.mote").Mote(config)

    def count(name, arguments):
        depths = []
        watch(
            lambda: [getattr(mote, name)(*arguments) for _ in range(40)],  # enough to fill a journal's tail
            lambda frame, chain: depths.append(len(chain) + 1) if is_on_a_mote(frame) else None,
        )
        return max(depths)

    return count


def chains_in(emulation):
    """Each chain of calls that the layers make, and arguments for each call of their `Port`."""
    chains, port_calls = set(), {}

    def called(frame, chain):
        code = frame.f_code
        if chain and is_on_a_mote(frame):
            chains.add((*chain, name_of(code)))
        elif chain:
            chains.add((*chain, code.co_name))
            if code.co_name in CALLS:
                names = code.co_varnames[1 : code.co_argcount]
                port_calls[code.co_name] = [frame.f_locals[name] for name in names]

    watch(emulation.run, called)
    return chains, port_calls


def longest_way(ways):
    """A way to a function may go on by any way from it, though no run has joined the two yet."""
    to, onward = {}, {}
    for way in sorted(ways):
        for at, name in enumerate(way):
            if name != FIRMWARE:
                to[name] = max(to.get(name, ()), way[:at], key=len)
                onward[name] = max(onward.get(name, ()), way[at:], key=len)
    joined = [to[name] + onward[name] for name in to if set(to[name]) & set(onward[name]) <= {FIRMWARE}]
    return max([*ways, *joined], key=len)


@pytest.mark.validate
@pytest.mark.parametrize("name", STACKS)
def test_the_deepest_chain_of_calls_fits_a_picos_stack(name, beneath):
    scenario, settings = STACKS[name]
    emulation = Emulation(load(scenario, settings | {"run.drain_s": 0}))
    last_id = emulation.motes[-1].member.id
    for share, action in (
        (0.3, partial(emulation.motes[0].soon, "on_command", order(1, "alarm_low.temperature_c", 50))),
        (0.5, partial(emulation.motes[0].soon, "on_command", order(2, "no such setting", 1))),
        (0.6, partial(emulation.motes[0].soon, "on_command", letter(last_id, ALL_OF_BOOT_1))),
        (0.7, partial(emulation.reboot, emulation.motes[-1])),
    ):
        emulation.at(share * emulation.duration_s, action)
    chains, port_calls = chains_in(emulation)
    assert {"send", "emit"} <= set(port_calls)
    below = BENEATH | {call: beneath(call, arguments) for call, arguments in port_calls.items()}
    way = longest_way(
        [
            (FIRMWARE,) * ABOVE.get(chain[0], USUALLY_ABOVE)
            + chain
            + (FIRMWARE,) * (below.get(chain[-1], 1) - 1)
            for chain in chains
        ]
    )
    assert len(way) <= MOST_CALLS, " > ".join(way)
