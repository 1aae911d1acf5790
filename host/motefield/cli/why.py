from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from .output import JsonOption, print_json, progress


def command(
    run_dir: Annotated[Path, typer.Argument(help="A folder that `motefield run` wrote.")],
    node: Annotated[
        str | None, typer.Option(metavar="ID|NAME", help="Whose reading [default: the first that lacks one].")
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(help="Its time, as in readings.csv [default: the first that did not arrive]."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Tell what became of a reading, hop by hop, with the cause of each loss."""
    from ..emulator.explain import why
    from ..emulator.explain.telling import tell

    with progress("Running it again") as report:
        journey = why(run_dir, node, time, report)
    if as_json:
        print_json(asdict(journey))
    else:
        print("\n".join(tell(journey)))
