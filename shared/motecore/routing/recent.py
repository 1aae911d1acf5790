"""A bounded memory of packets, for telling duplicates."""

_SIZE = 32


class Recent:
    """The last 32 names added, each with a small number. Look them up in `known`."""

    def __init__(self) -> None:
        self.known: dict[bytes, int] = {}
        self._ring = [b""] * _SIZE
        self._at = 0

    def add(self, name: bytes, value: int = 0) -> None:
        known = self.known
        if name not in known:
            ring, at = self._ring, self._at
            known.pop(ring[at], None)
            ring[at] = name
            self._at = (at + 1) % _SIZE
        known[name] = value
