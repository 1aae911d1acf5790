"""plan.html: the coverage map, the weak points and the fit."""

import numpy as np

from ..report import Curve, Figure, Part, Plot, Table, Tile, render_page
from ..report.figure import PALETTE
from ..report.plots import Json, axis, literal
from .files import strongest_links
from .findings import findings
from .places import coverage
from .site import Site

_MOST_POINTS = 3000
_MAP_SPAN_DB = 20


def plan_page(site: Site) -> str:
    summary = site.summary()
    hanging = {mote for group in summary["hanging"] for mote in group["motes"]}
    parts: list[Part] = [
        Tile("No reliable path", f"{len(summary['out_of_reach']):,}", "motes, as the field stands"),
        Tile("On one relay", f"{len(hanging):,}", "motes that one loss would cut off"),
        Tile("Relays to add", f"{len(site.relays):,}"),
        _map(site),
        Table("Findings", ["", ""], list(findings(summary).items())),
    ]
    if site.margins.fit:
        parts.append(_fit_figure(site))
    return render_page(f"Plan of {summary['scenario']}", f"{summary['nodes']:,} nodes", parts)


def _map(site: Site) -> Plot:
    hanging = {mote for lost, motes in site.before.items() if lost is not None for mote in motes}
    groups = (
        ("sink", set(np.flatnonzero(site.sinks).tolist()), "#000", "square"),
        ("new relay", set(site.relays), PALETTE[3], "star"),
        ("no reliable path", set(site.before[None]), PALETTE[1], "x"),
        ("on one relay", hanging, PALETTE[4], "diamond"),
        ("other node", set(range(len(site.ids))), PALETTE[0], "circle"),
    )
    ends = [[*site.places[list(pair), :2].round(1).tolist(), [None, None]] for pair in strongest_links(site)]
    x, y = ([point[k] for line in ends for point in line] for k in (0, 1))
    traces = _ground(site) if site.plan.has_places else []
    traces.append(
        {
            "mode": "lines",
            "name": "reliable link",
            "x": x,
            "y": y,
            "line": {"color": "#555", "width": 1},
            "hoverinfo": "skip",
        }
    )
    drawn: set[int] = set()
    for name, group, colour, symbol in groups:
        if nodes := sorted(group - drawn):
            drawn |= group
            x, y = site.places[nodes, :2].round(1).T.tolist()
            marker: Json = {"color": colour, "symbol": symbol, "size": 16 if symbol == "star" else 10}
            text = [literal(site.names[node]) for node in nodes]
            marker["line"] = {"color": "#fff", "width": 1}
            traces.append({"mode": "markers", "name": name, "x": x, "y": y, "text": text, "marker": marker})
    layout = {
        "xaxis": axis("x (m)", constrain="domain"),
        "yaxis": axis("y (m)", scaleanchor="x", constrain="domain"),
        "showlegend": True,
    }
    caption = (
        "Shading is the margin that a new mote would have to its best neighbour, once the relays stand: "
        f"blue is above the {site.margins.needed_db:g} dB needed. Each node's strongest links are drawn."
        if site.plan.has_places
        else "The trace has no places, so this is a sketch of its links."
    )
    return Plot("Coverage", traces, layout, caption, wide=True)


def _ground(site: Site) -> list[Json]:
    margins, terrain = site.margins, site.margins.propagation.terrain
    x, y, margin_db = coverage(margins, site.places[site.reached() if site.plan.forwards else site.sinks])
    grid = {"x": x.round(1), "y": y.round(1)}
    shading = {
        "type": "heatmap",
        "z": margin_db.round(),
        "zmin": margins.needed_db - _MAP_SPAN_DB,
        "zmax": margins.needed_db + _MAP_SPAN_DB,
        "colorscale": [[0, "#eeb48a"], [0.5, "#ffffff"], [1, "#9cc9e4"]],
        "colorbar": {"title": {"text": "dB"}, "thickness": 12},
        "hovertemplate": "%{z} dB<extra></extra>",
    }
    if not terrain:
        return [grid | shading]
    contours = {
        "type": "contour",
        "name": "height (m)",
        "z": terrain.grid_m(x, y).round(1),
        "contours": {"coloring": "none", "showlabels": True},
        "line": {"color": "#8c6d31", "width": 0.6},
        "hoverinfo": "skip",
    }
    return [grid | shading, grid | contours]


def _fit_figure(site: Site) -> Figure:
    margins = site.margins
    assert margins.fit
    seen = np.flatnonzero(np.isfinite(margins.observed_db))
    seen = seen[:: len(seen) // _MOST_POINTS + 1]
    predicted_db, observed_db = (
        square.flat[seen].round(1).tolist() for square in (margins.predicted_db, margins.observed_db)
    )
    band_db = margins.fit.band_db(margins.distance_m.flat[seen])
    outside = abs(np.subtract(observed_db, predicted_db)) > band_db
    curves = [
        Curve(name, np.compress(chosen, predicted_db).tolist(), np.compress(chosen, observed_db).tolist())
        for name, chosen in (("within the 90% band", ~outside), ("outside it", outside))
    ]
    caption = "One point for each direction that was measured. links.csv names them."
    return Figure(
        "Observed against predicted", "predicted (dBm)", "observed (dBm)", curves, "points", caption
    )
