"""QELAR: Q-learning on residual energy and on how it compares with the neighbourhood's mean.

Its own status field is that mean, u8. Kinds are 0x4B to 0x4D.
"""

from ..node import FULL
from .learning import Learning, spent
from .neighbours import ONE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .neighbours import Neighbour

_STATUS = 7
_KNEE = 16  # steps of energy above the mean at which the balance term is a half


def _balance(excess: int) -> int:
    """(2 / pi) atan(excess / _KNEE), to within 0.05."""
    return ONE * excess // (abs(excess) + _KNEE)


class Qelar(Learning):
    hello_kind = 0x4B
    status_bytes = _STATUS
    head_bytes = _STATUS + 3
    acknowledges = False
    _mean = FULL

    def survey(self, alive: "list[Neighbour]") -> bytes:
        self._mean = (self.node.energy + sum(found.status[5] for found in alive)) // (len(alive) + 1)
        return bytes((self._mean,))

    def reward(self, to: "Neighbour") -> int:
        energy = self.node.energy
        status = to.status
        failure = -ONE - spent(energy) // 2 + _balance(energy - self._mean) // 20
        extra = -spent(status[5]) // 2 + _balance(status[5] - status[6]) // 20
        return failure + to.chance * extra // ONE

    def name_hops(self, candidates: "list[Neighbour]") -> "list[Neighbour]":
        return candidates[:1]
