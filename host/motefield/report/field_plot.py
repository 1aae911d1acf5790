"""A map of nodes and routes with a time slider: in 3-D if the field has depth. field.js draws it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .plots import Json, Plot, axis, literal

_FLATTEST = 0.35  # a shallow field's depth is stretched towards this share of its length
_MOST_STRETCH = 100


class Moment(NamedTuple):
    """The field at one time. Each sequence has an item for each node."""

    label: str
    position_m: Sequence[Sequence[float]]
    """x, y and depth."""
    battery: Sequence[float | None]
    """The share left, where it is known."""
    alive: Sequence[int]
    next_hop: Sequence[int | None]
    """As an index of these sequences. Empty where the protocol keeps no routes."""


def node_label(node: str, name: str) -> str:
    return f"node {node}" + f" ({name})" * (name != node)


def field_plot(names: Sequence[str], roles: Sequence[str], moments: Sequence[Moment]) -> Plot:
    places = np.array([moment.position_m for moment in moments])
    low, high = places.min(axis=(0, 1)), places.max(axis=(0, 1))
    size = high - low
    length = max(size.max(), 1)
    margin = np.maximum(size * 0.04, [length / 100, length / 100, 0])
    x, y, depth = np.stack([low - margin, high + margin], axis=1).tolist()
    deep = size[2] > 0
    stretch = np.clip(_FLATTEST * length / size[2], 1, _MOST_STRETCH) if deep else 1
    narrow = size[1] < size[0] / 10  # a road

    layout: Json = {
        "xaxis": axis("x (m)", range=x),
        "yaxis": axis("y (m)", range=[low[1] - 2, high[1] + 2])
        if narrow
        else axis("y (m)", range=y, scaleanchor="x"),
        "scene": {
            "xaxis": axis("x (m)", range=x),
            "yaxis": axis("y (m)", range=y),
            "zaxis": axis("depth (m)", range=depth[::-1], showbackground=True, backgroundcolor="#e9f3fa"),
            "aspectratio": dict(
                zip("xyz", 1.7 * np.maximum(size * [1, 1, stretch] / length, 0.02), strict=True)
            ),
            "camera": {"eye": {"x": 0.6, "y": -1.9, "z": 0.7}, "center": {"z": -0.35}},
        },
    }
    captions = ["Colour is the battery left."]
    if any(hop is not None for moment in moments for hop in moment.next_hop):
        captions.append("A line joins each node to its next hop.")
    if deep:
        captions.append(
            "Drag to turn the field." + f" Depth is stretched {stretch:,.0f} times." * bool(stretch >= 1.5)
        )

    # A moment carries only what differs from the one before.
    changes = [moments[0]._asdict()]
    for before, moment in itertools.pairwise(moments):
        changes.append(
            {key: value for key, value in moment._asdict().items() if value != getattr(before, key)}
        )
    extra = {
        "names": list(map(literal, names)),
        "roles": roles,
        "deep": deep,
        "changes": changes,
    }
    return Plot("The field", [], layout, " ".join(captions), wide=True, script="field.js", extra=extra)
