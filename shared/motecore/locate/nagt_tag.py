"""A tag that finds its position with NAGT. The radius still comes from the posterior."""

from . import nagt
from .tag import Tag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .model import Area, Floats, Marks


class NagtTag(Tag):
    def estimate(self, marks: "Marks", area: "Area", cells: "Floats", fix: "Floats") -> "Iterator[int]":
        draws = [self.node.rng.below(32768) / 32768 for _ in range(4 * nagt.ROUNDS)]
        yield from nagt.solve(marks, area, self.channel, nagt.NAGT, draws, cells, fix)
        yield from self.solve(marks, area, self.channel, 1.0, cells, fix)
