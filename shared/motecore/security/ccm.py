"""AES-CCM (RFC 3610) with a 4-byte tag and no associated data, over a platform's AES block."""

from struct import pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TAG_BYTES = 4


class Ccm:
    def __init__(self, encrypt: "Callable[[bytes], bytes]") -> None:
        """`encrypt` applies AES to each 16-byte block of its argument (ECB)."""
        self._encrypt = encrypt

    def seal(self, nonce: bytes, plain: bytes) -> bytes:
        """The ciphertext followed by the tag. A nonce has 7 to 13 bytes, and must never repeat."""
        stream = self._stream(nonce, len(plain))
        return _xor(plain + self._tag(nonce, plain), stream)

    def open(self, nonce: bytes, sealed: bytes) -> "bytes | None":
        """The plaintext, or None if the tag is wrong."""
        size = len(sealed) - TAG_BYTES
        if size < 0:
            return None
        opened = _xor(sealed, self._stream(nonce, size))
        plain = opened[:size]
        # Comparing the whole difference takes the same time whichever byte is wrong.
        return plain if _xor(opened[size:], self._tag(nonce, plain)) == bytes(TAG_BYTES) else None

    def _stream(self, nonce: bytes, size: int) -> bytes:
        """The key stream for `size` bytes, then for the tag."""
        counters = b""
        for count in range((size + 31) // 16):
            counters += pack(">B14sB", 14 - len(nonce), nonce, count)
        blocks = self._encrypt(counters)
        return blocks[16 : 16 + size] + blocks[:TAG_BYTES]

    def _tag(self, nonce: bytes, plain: bytes) -> bytes:
        block = self._encrypt(pack(">B13sH", (TAG_BYTES - 2) << 2 | 14 - len(nonce), nonce, len(plain)))
        for at in range(0, len(plain), 16):
            block = self._encrypt(_xor(block, pack("16s", plain[at : at + 16])))  # padded with zeros
        return block[:TAG_BYTES]


def _xor(a: bytes, b: bytes) -> bytes:
    return (int.from_bytes(a, "big") ^ int.from_bytes(b, "big")).to_bytes(len(a), "big")
