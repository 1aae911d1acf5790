"""The mote's post: letters for the field below go on from the sink."""

from ..post import Post
from ..postbag import Postbag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..postbag import Letter

_MOST = 24  # as at a relay: a bridge has no heap for as many as a sink keeps


class Letters(Post):
    def bag(self) -> Postbag:
        self._bag = self._bag or Sorter(self)
        return self._bag


class Sorter(Postbag):
    def keep(self, now: int, letter: "Letter") -> None:
        """After a reboot neither half knows the way, and the letter waits below for its mote's packet."""
        post = self._node.bridge.below.post
        below = post and post.bag()
        if below and (below.way_to(letter.mote)[0] >= 0 or self.way_to(letter.mote)[0] < 0):
            below.keep(now, letter)
            del below.letters[:-_MOST]
        else:
            super().keep(now, letter)
