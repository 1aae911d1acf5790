"""Installs firmware on many boards at once, each known by its chip id."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from serial.tools import list_ports

from ..errors import RunError
from ..sink.rawlog import days_held
from . import layout, room
from .attached import Attached, usb_id
from .build import Firmware
from .history import overriding
from .update import Sent, update

BENCH_FIELD = "the bench"  # what tests run as. Its samples are of no use afterwards
# A Pyboard also shows its flash as a USB drive, which Windows and macOS cannot read, and offer to format.
_HIDE_DRIVE = r"""
open("boot.py", "a").close()
with open("boot.py") as file:
    chosen = any("usb_mode" in line.split("#")[0] for line in file)
if not chosen:
    with open("boot.py", "a") as file:
        file.write('\nimport pyb\npyb.usb_mode("VCP")  # added by motefield flash: no USB drive\n')
"""

Confirm = Callable[[str], bool]  # is given a question for the user
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Target:
    port: str  # with a chip id, only the first place to look
    firmware: Firmware
    chip_id: str | None = None
    from_field: str | None = None  # another field that the board may be taken from without asking


@dataclass(frozen=True)
class Installed:
    node: int
    port: str
    chip_id: str
    board: str
    firmware: str
    outcome: Literal["installed", "repaired", "unchanged"]
    files_sent: int
    bytes_sent: int
    switched_s: float  # from the start to the rename that switched slots
    log_days: float | None  # None for a node that takes no readings
    backup: str | None  # the name on the board of the main.py that was replaced
    erased: bool  # whether it held readings of another field
    # The settings that orders decide in place of the scenario. It may yet learn others from its neighbours.
    ordered: dict[str, float] | None  # None if it takes no orders


class FlashError(RunError):
    """Some boards failed, each for the reason on a line of the message. The others are `installed`."""

    def __init__(self, problems: Iterable[str], installed: list[Installed]) -> None:
        self.problems = list(problems)
        self.installed = installed
        super().__init__("\n".join(self.problems))


def install(
    targets: Sequence[Target], confirm: Confirm = lambda question: False, *, erase_readings: bool = False
) -> list[Installed]:
    """Put each target's firmware on its board, and see it start. One board's failure stops no other.

    A board is refused that holds readings of another field, or more than will fit, unless `erase_readings`
    gives them up.
    """
    start = time.monotonic()
    with ExitStack() as stack:
        boards = _attach(stack, [target.port for target in targets])
        if lost := [
            target for target in targets if target.chip_id and not _with_chip(boards, target.chip_id)
        ]:
            boards |= _attach(stack, [port for port in _likely_ports(lost) if port not in boards])

        jobs, problems = [], []
        for target in targets:
            try:
                board = _board_for(target, boards, targets)
                _check_readings(board, target.firmware, erase_readings)
                if not erase_readings and target.firmware.field != BENCH_FIELD:
                    room.check_running(board, target.firmware)
                _get_consent(board, target, confirm, erase_readings)
                jobs.append((board, target.firmware))
            except RunError as error:
                problems.append(error)
        results = in_parallel(lambda job: _install(*job, start, erase_readings), jobs)
    installed = [result for result in results if isinstance(result, Installed)]
    if problems := problems + [result for result in results if isinstance(result, RunError)]:
        raise FlashError(map(str, problems), installed)
    return installed


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R | RunError]:
    """Each item's result, or what went wrong with it. Ctrl-C does not wait for the others."""

    def attempt(item: T) -> R | RunError:
        try:
            return work(item)
        except RunError as error:
            return error

    pool = ThreadPoolExecutor(len(items) or 1)
    try:
        return list(pool.map(attempt, items))
    finally:
        pool.shutdown(wait=False)


def _attach(stack: ExitStack, ports: Sequence[str]) -> dict[str, Attached | RunError]:
    def attach(port: str) -> Attached:
        board = stack.enter_context(Attached(port))
        board.identify()
        return board

    ports = list(dict.fromkeys(ports))
    return dict(zip(ports, in_parallel(attach, ports), strict=True))


def _likely_ports(targets: Sequence[Target]) -> list[str]:
    likely = {known for target in targets for known in target.firmware.board.usb_ids}
    return [port.device for port in list_ports.comports() if usb_id(port) in likely]


def _with_chip(boards: dict[str, Attached | RunError], chip_id: str) -> Attached | None:
    present = (board for board in boards.values() if isinstance(board, Attached))
    return next((board for board in present if board.identify()["chip_id"] == chip_id.lower()), None)


def _board_for(target: Target, boards: dict[str, Attached | RunError], targets: Sequence[Target]) -> Attached:
    if target.chip_id and (found := _with_chip(boards, target.chip_id)):
        return found
    board = boards[target.port]
    if isinstance(board, RunError):
        raise board
    chip_id, node = board.identify()["chip_id"], target.firmware.node
    if target.chip_id:
        raise RunError(
            f"{board.port}: wrong board: this is chip {chip_id}, and node {node} is chip {target.chip_id}, "
            "which is not attached. Attach it, or change chip_id in the bench file."
        )
    for other in targets:
        if other.chip_id and other.chip_id.lower() == chip_id:
            raise RunError(
                f"{board.port}: wrong board: this is node {other.firmware.node}'s chip, not node {node}'s. "
                f"Give node {node} its chip_id in the bench file: motefield doctor lists them."
            )
    return board


def _check_readings(board: Attached, firmware: Firmware, erase_readings: bool) -> bool:
    """Would the install erase readings? It resets no mote, whose running clock is what dates its log."""
    field = board.identify()["field"]
    if field == firmware.field or not board.has_readings():
        return False
    if erase_readings or field == BENCH_FIELD:
        return True
    whose, cure = "an unknown field", f"mpremote connect {board.port} cp -r :{layout.STATE} ."
    if field:
        whose = f'the field "{field}"'
        cure = (
            f"motefield download --port {board.port} --db FILE, or for a sink motefield gateway, "
            "with that field's database"
        )
    again = (
        "test with --bench-erase-readings" if firmware.field == BENCH_FIELD else "flash with --erase-readings"
    )
    raise RunError(
        f'{board.port} holds readings of {whose}, which must not reach "{firmware.field}". It was left as '
        f"it is. Save them first ({cure}), then {again}."
    )


def _get_consent(board: Attached, target: Target, confirm: Confirm, erase_readings: bool) -> None:
    """Ask before replacing a user's main.py, and before a board with no chip id given becomes another."""
    firmware, was = target.firmware, board.identify()
    found = None if board.status else board.stop()[1]
    if found and (obstacle := found.obstacle(firmware)):
        raise RunError(f"{board.port}: {obstacle}")
    if found and found.main == "foreign":
        question = (
            f"{board.port} has a main.py that is not motefield's. Replace it, keeping a copy on the board?"
        )
    elif target.chip_id:
        return
    elif was["field"] not in (None, firmware.field, target.from_field, BENCH_FIELD) and not erase_readings:
        question = (
            f'{board.port} is a mote of the field "{was["field"]}" (chip {was["chip_id"]}). '
            f'Make it node {firmware.node} of "{firmware.field}"?'
        )
    elif was["firmware"] and (was["node"], was["board"]) != (firmware.node, firmware.board.name):
        question = (
            f"{board.port} is node {was['node']} on a {was['board']} (chip {was['chip_id']}). "
            f"Make it node {firmware.node} on a {firmware.board.name}?"
        )
    else:
        return
    if not confirm(question):
        raise RunError(f"{question} It was left as it is. To go ahead, add --yes.")
    if found:
        board.stop(again=True)  # a watchdog may have restarted it while the user thought


def _install(board: Attached, firmware: Firmware, start: float, erase_readings: bool) -> Installed:
    was = board.identify()
    outcome: Literal["installed", "repaired", "unchanged"] = "unchanged"
    sent, erased = Sent(0, 0, None), False
    if running := board.status and was["firmware"] == firmware.hash and not _came_by_air(board.status):
        switched = time.monotonic()
    else:
        repl, found = board.stop()
        if obstacle := found.obstacle(firmware):
            raise RunError(f"{board.port}: {obstacle}")
        erased = _check_readings(board, firmware, erase_readings)  # again, now that it can take no more
        surplus = room.surplus(found, firmware)
        if surplus and not erase_readings and firmware.field != BENCH_FIELD:
            raise room.refusal(board, firmware)
        with board.explained():
            sent = update(repl, found, firmware, surplus)
            if firmware.board.mcu.port == "stm32":
                repl.run(_HIDE_DRIVE)
        switched = time.monotonic()
        if found.firmware != firmware.hash or found.main != "ours":
            outcome = "installed"
        elif sent.files:
            outcome = "repaired"
    status = board.status if running and board.status else _see_it_start(board, firmware)
    return Installed(
        node=firmware.node,
        port=board.port,
        chip_id=was["chip_id"],
        board=firmware.board.name,
        firmware=firmware.hash,
        outcome=outcome,
        files_sent=sent.files,
        bytes_sent=sent.bytes,
        switched_s=round(switched - start, 3),
        log_days=_log_days(firmware),
        backup=sent.backup,
        erased=erased,
        ordered=overriding(status, firmware),
    )


def _came_by_air(status: dict[str, Any]) -> bool:
    """Such firmware has the right hash, but may run under an older boot loader."""
    return bool((status["loader"] or {}).get("air"))


def _see_it_start(board: Attached, firmware: Firmware) -> dict[str, Any]:
    status = board.restart()
    if status and status["firmware"] == firmware.hash:
        return status
    record = (status["loader"] if status else board.stop()[1].record) or {}
    if record.get("reverted") == firmware.hash:
        fate = "failed its trial boot, and the board went back to the firmware before it"
    elif record.get("traceback"):
        fate = "crashes as it starts, and the board keeps retrying in safe mode"
    else:
        raise RunError(f"{board.port}: the firmware is installed, but did not answer. Try motefield status.")
    raise RunError(
        f"{board.port}: node {firmware.node}'s new firmware {fate}. Correct this, and flash again:\n"
        + record["traceback"].rstrip()
    )


def _log_days(firmware: Firmware) -> float | None:
    node = firmware.config["node"]
    if not (interval_us := node.get("app", {}).get("interval_us")):
        return None
    return round(days_held(firmware.config["log_bytes"], interval_us / 1e6, len(node["sensors"])), 1)
