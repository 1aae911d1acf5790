"""`motefield plan`"""

from pathlib import Path
from typing import Annotated

import typer

from .output import JsonOption, LinksOption, ScenarioArgument, SetOption, print_json, print_rows


def command(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the plan goes.")],
    nodes: Annotated[Path | None, typer.Option(metavar="CSV", help="Where the nodes are.")] = None,
    links: LinksOption = None,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="DB", help="What a link needs above the sensitivity [default: by the shadowing]."
        ),
    ] = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the motes that have no reliable path or depend on one relay, and the fewest relays that cure them.

    DIR/nodes.csv has the nodes with those relays. With --links, the channel is fitted to the measured levels.
    """
    from ..planning import plan
    from ..planning.findings import findings
    from ..scenario.files import parse_settings

    changes = parse_settings(settings)
    summary = plan(scenario, settings=changes, nodes=nodes, links=links, margin_db=margin, out=out).summary
    if as_json:
        print_json(summary)
    else:
        print_rows(findings(summary) | {"Map": out / "plan.html"})
