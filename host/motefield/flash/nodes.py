"""From a scenario to the firmware of one of its nodes."""

import math
import symtable
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..boards import Board, builtin_boards, load_board
from ..errors import InputError
from ..scenario.drivers import DRIVERS
from ..scenario.files import own_files
from ..scenario.fitting import check_wiring, pins_in_use
from ..scenario.heap import DEEP_SLEEP_KB, heap_kb, is_roomy, room_kb, waking_kb
from ..scenario.owner import Owner
from ..scenario.plan import Member, Plan
from ..scenario.project import APP_FILE
from ..scenario.staying import reason_to_stay
from .build import Firmware, build

_TIGHT_KB = 36  # to spare. With less it loads slowly, to leave what is free in one piece
_TIGHT_GARBAGE_BYTES = 4096


def firmware_for(
    plan: Plan,
    node: int,
    key: bytes | None,
    *,
    folder: Path | None = None,
    board: Board | None = None,
    owner: Owner | None = None,
    edit: Callable[[dict[str, Any]], None] | None = None,
) -> Firmware:
    """The firmware of `node`, on `board` if that is not its own. Without a `key` it has the emulation's.

    Without an `owner` it takes no update over the air.
    `folder` holds the project's app.py. `edit` may change the core's config before anything is built.
    """
    scenario = plan.scenario
    if node not in plan.by_id:
        ids = plan.by_id
        raise InputError(f"{scenario.name} has no node {node}. Its ids run from {min(ids)} to {max(ids)}.")
    if plan.series:
        raise InputError(f"{scenario.name}: a board cannot replay traffic.series. Replace it with [sensors].")
    if any(given.id == node and given.library for given in scenario.nodes):
        raise InputError(
            f"{scenario.name}: node {node} is a C library, which only the emulator runs. Remove its library."
        )
    member = plan.by_id[node]
    board = scenario.energy.fit(board, scenario.name) if board else plan.boards[member.board]
    _check_link(plan.tier_of(node), board)
    if member.role == "bridge":
        _check_link_below(plan, board)
    config = plan.config(member, key, endless=True)
    if owner and "keys" in config:
        config["keys"]["key"] = owner.key_of(scenario.identity, node).hex()
    if edit:
        edit(config)
    _check_heap(plan.tier_of(node), board, config)
    folders = [*dict.fromkeys(path.parent for path in own_files(scenario)), *([folder] if folder else [])]

    def sleeps_deeply(sources: list[Path]) -> bool:
        saves = (
            member.battery_j < math.inf and member.role != "sink" and scenario.energy.deep_sleep is not False
        )
        return saves and not reason_to_stay(scenario, {member.board: board}, sources)

    firmware = build(
        config,
        board,
        _sensors(plan, member, board, folder),
        folders,
        sleeps_deeply,
        waking_kb(plan.stack),
        field=scenario.identity,
        steady_clock=plan.steady_clock and "listen" in board.with_steady_clock().power.mcu_awake_in,
        steps_micro=[10 ** (6 - decimals) for decimals in member.layout.decimals],
        depth_mm=round(member.position[2] * 1000),
        garbage_bytes=_garbage_bytes(plan.tier_of(node), board, config),
        in_place=board.mcu.romfs,
        outputs=_outputs(plan, member, board),
    )
    return replace(firmware, floor=owner.number if owner else 0)


def _outputs(plan: Plan, member: Member, board: Board) -> list[dict[str, Any]]:
    taken = pins_in_use(board, plan.devices(member.layout.quantities))
    found = []
    for name, output in plan.scenario.outputs.items():
        if output.is_on(member):
            if (other := taken.setdefault(output.pin, f"outputs.{name}")) != f"outputs.{name}":
                where = f"{plan.scenario.name}: outputs.{name}"
                raise InputError(f"{where}: pin {output.pin} is {other}. Choose a free one.")
            found.append({"pin": output.pin, "on_level": output.on_level, "safe": output.safe == "on"})
    return found


def _garbage_bytes(plan: Plan, board: Board, config: dict[str, Any]) -> int:
    """What it may allocate between collections as it loads. Under half of that becomes garbage."""
    needs_kb = heap_kb(plan.stack, config) + DEEP_SLEEP_KB * bool(plan.sleeps_deeply and board.power.mcu_deep)
    spare_kb = int(board.mcu.heap_kb * (1 - needs_kb / room_kb(board)))
    return 1536 * spare_kb if spare_kb >= _TIGHT_KB else _TIGHT_GARBAGE_BYTES


def _check_heap(plan: Plan, board: Board, config: dict[str, Any]) -> None:
    where, has_kb = plan.scenario.name, board.mcu.heap_kb
    if plan.scenario.energy.deep_sleep and board.power.mcu_deep and not is_roomy(board):
        raise InputError(
            f"{where}: energy.deep_sleep: a {board.name} has too little heap. Leave the key out."
        )
    if (needs_kb := heap_kb(plan.stack, config)) > room_kb(board):
        cure = (
            "Use another board, or ask for less: clusters, sleep, recovery and updates take the most"
            if any(planned.name == board.name for planned in plan.boards.values())
            else "Name that board in the scenario, and the stack is made to fit it"
        )
        raise InputError(
            f"{where}: node {config['id']} needs about {needs_kb} KB of heap, "
            f"and a {board.name} has {has_kb}. {cure}."
        )


def _check_link(plan: Plan, board: Board) -> None:
    kind = plan.scenario.link.kind
    if kind != board.link.kind:
        fitting = [name for name in builtin_boards() if load_board(name).link.kind == kind]
        cure = f"Use {' or '.join(fitting)}" if fitting else "No board has that"
        raise InputError(
            f"{plan.scenario.name}: link.kind is {kind}, and {board.name} has a {board.link.kind} link. "
            f'{cure}; for this board, set link.kind = "{board.link.kind}".'
        )


def _check_link_below(plan: Plan, board: Board) -> None:
    if not board.link_below or board.link_below.kind != plan.scenario.link.kind:
        raise InputError(
            f"{plan.scenario.name}: its bridge needs a second link, of the kind {plan.scenario.link.kind}, "
            f"and {board.name} has none. Use a board with that [link_below]."
        )


def _sensors(plan: Plan, member: Member, board: Board, folder: Path | None) -> list[dict[str, Any]]:
    """One entry a device: its driver, the quantities taken from it, and its settings."""
    devices, entries = plan.devices(member.layout.quantities), []
    try:
        check_wiring(board, devices)
    except ValueError as error:
        raise InputError(f"{plan.scenario.name}: {error}") from None
    for device in devices:
        entries.append(entry := device.for_mote())
        if device.driver is None:
            app, quantity = folder and folder / APP_FILE, device.quantities[0]
            if not (quantity.isidentifier() and app and app.is_file() and _binds(app, quantity)):
                raise InputError(
                    f"{plan.scenario.name}: {device.key} has no driver. Name one ({', '.join(DRIVERS)}), or "
                    f"write a function {quantity}() in an {APP_FILE} beside the scenario."
                )
            entry["driver"] = f"{Path(APP_FILE).stem}:{quantity}"
    return entries


def _binds(source: Path, name: str) -> bool:
    try:
        return name in symtable.symtable(source.read_bytes(), source.name, "exec").get_identifiers()  # type: ignore[arg-type]
    except SyntaxError:
        return True  # compiling it will name the line
