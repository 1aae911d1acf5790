"""Figures as plotly.js takes them. Plain dictionaries: plotly's own classes spend a second on checks."""

import html
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .figure import PALETTE, Curve, Figure, number

Json = dict[str, Any]

MOST_MARKERS = 30
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")


@dataclass(frozen=True)
class Plot:
    """Any plotly.js figure, for what a Figure cannot describe. Pass users' text through `literal`."""

    title: str
    data: list[Json]
    layout: Json
    caption: str = ""
    wide: bool = False
    script: str = ""
    """A file of the assets folder that draws this plot, in place of plotly.js's own drawing."""
    extra: Json | None = None
    """What that script needs."""


def literal(text: str) -> str:
    """Text that plotly.js shows as it is, though it reads tags in labels."""
    return html.escape(text, quote=False)


def axis(label: str, **more: Any) -> Json:
    return {"title": {"text": literal(label), "standoff": 10}, **more}


def plot(figure: Figure) -> Plot:
    x_type = "category" if figure.categorical else "log" if figure.log_x else "linear"
    layout: Json = {
        "xaxis": axis(figure.x_label, type=x_type),
        "yaxis": axis(figure.y_label, type="log" if figure.log_y else "linear"),
        "barmode": "stack" if figure.kind == "stack" else "group",
        "showlegend": len(figure.curves) > 1,
    }
    if x_type == "log":
        layout["xaxis"] |= _log_ticks(x for curve in figure.curves for x in curve.x)
    if figure.log_y:
        layout["yaxis"] |= _log_ticks(y for curve in figure.curves for y in curve.y)
    traces = [_trace(figure, curve, index) for index, curve in enumerate(figure.curves)]
    return Plot(figure.title, traces, layout, figure.caption)


def _log_ticks(values: Iterable[Any]) -> Json:
    """Round numbers written in full, and few enough to read."""
    powers = [math.log10(value) for value in values if value and 0 < value < math.inf] or [0]
    decades = max(powers) - min(powers)
    steps = (1,) if decades > 3 else (1, 2, 5) if decades > 0.7 else range(1, 10)
    reach = range(math.floor(min(powers)) - 1, math.ceil(max(powers)) + 1)
    ticks = [step * 10.0**power for power in reach for step in steps]
    return {"tickvals": ticks, "ticktext": list(map(number, ticks))}


def _trace(figure: Figure, curve: Curve, index: int) -> Json:
    trace: Json = {
        "name": literal(curve.name),
        "x": [literal(x) if isinstance(x, str) else x for x in curve.x],
        "y": curve.y,
        "marker": {"color": PALETTE[index % len(PALETTE)]},
    }
    bars = figure.kind in ("bar", "stack")
    if bars:
        trace["type"] = "bar"
    else:
        marked = "lines+markers" if len(curve.x) <= MOST_MARKERS else "lines"
        trace |= {"type": "scatter", "mode": "markers" if figure.kind == "points" else marked}
        trace["marker"]["symbol"] = _SYMBOLS[index % len(_SYMBOLS)]
    below, above = curve.errors()
    if any(below) or any(above):
        trace["error_y"] = {"array": above, "arrayminus": below, "thickness": 1, "width": 3}
        trace["error_y"] |= {"color": "#333"} if bars else {}
    return trace
