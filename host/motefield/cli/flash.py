"""`motefield flash`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .output import JsonOption, ScenarioArgument, SetOption, note, print_json, print_rows

if TYPE_CHECKING:
    from ..flash.install import Installed


def command(
    scenario: ScenarioArgument,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="A port or a pyserial URL.")
    ] = None,
    node: Annotated[int | None, typer.Option(metavar="ID", help="The node that the board becomes.")] = None,
    bench: Annotated[Path | None, typer.Option(metavar="FILE", help="Flash every board of a bench.")] = None,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Install this MicroPython first.")
    ] = None,
    drive: Annotated[Path | None, typer.Option(metavar="DIR", help="The UF2 drive for --image.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to every question.")] = False,
    erase_readings: Annotated[
        bool, typer.Option("--erase-readings", help="Erase another field's readings, or any that do not fit.")
    ] = False,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Install a project on boards. Only what changed is sent, and firmware that fails to start is undone."""
    from ..flash.deploy import flash
    from ..flash.install import FlashError
    from ..scenario.files import load, parse_settings
    from ..scenario.plan import Plan
    from ..scenario.project import APP_FILE, project_folder
    from ..scenario.staying import reason_to_stay

    def confirm(question: str) -> bool:
        return yes or (sys.stdin.isatty() and typer.confirm(question, err=True))

    if not as_json:
        plan = Plan(load(scenario, parse_settings(settings)))
        app = [folder / APP_FILE for folder in [project_folder(scenario)] if folder]
        if plan.sleeps_deeply and (reason := reason_to_stay(plan.scenario, plan.boards, app)):
            plan.stack.leave_out("deep sleep", reason)
        print_rows(plan.stack.describe())
    try:
        installed = flash(
            scenario,
            port=port,
            node=node,
            bench=bench,
            settings=parse_settings(settings),
            image=image,
            drive=drive,
            confirm=confirm,
            erase_readings=erase_readings,
        )
    except FlashError as error:
        _print(error.installed, error.problems, as_json)
        raise
    _print(installed, [], as_json)


def _print(installed: "list[Installed]", problems: list[str], as_json: bool) -> None:
    if as_json:
        print_json({"boards": [asdict(board) for board in installed], "problems": problems})
        return
    for board in installed:
        line = f"node {board.node} on {board.port} (chip {board.chip_id}): {board.outcome} {board.firmware}"
        if board.files_sent:
            line += f", {board.files_sent} file{'s' * (board.files_sent > 1)} in {board.bytes_sent:,} bytes"
        if board.log_days is not None:
            line += f"; its log holds {board.log_days:,.{int(board.log_days < 10)}f} days"
        if board.erased:
            line += "; another field's readings were erased"
        print(line + (f"; your main.py is now {board.backup}" if board.backup else ""))
        for key, value in (board.ordered or {}).items():
            print(f"  an order overrides the scenario: {key} = {value:.12g}")
    if any(board.ordered is not None for board in installed):
        note("Any settings given with motefield set still override the scenario's, until its --clear.")
