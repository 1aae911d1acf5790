"""The options that `sweep` and `reproduce` share."""

from typing import Annotated

import typer

FiguresOption = Annotated[
    str | None, typer.Option(metavar="pdf|svg", help="Also write each figure for print, with its CSV.")
]
WorkersOption = Annotated[
    int | None, typer.Option(metavar="N", help="Processes to use. Default: one a core.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
