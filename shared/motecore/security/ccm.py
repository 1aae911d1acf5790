"""AES-CCM (RFC 3610) with a 4-byte tag and no associated data, over a platform's AES block.

It works byte by byte in three blocks that it keeps, so that a frame leaves a mote little garbage.
"""

from struct import pack_into

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TAG_BYTES = 4


class Ccm:
    def __init__(self, encrypt: "Callable[[bytearray, bytearray], object]") -> None:
        """`encrypt` applies AES to one 16-byte block, and writes the result to another or the same."""
        self._encrypt = encrypt
        self._blocks = bytearray(16), bytearray(16), bytearray(16)

    def seal(self, nonce: bytes, plain: bytes) -> bytes:
        """The ciphertext followed by the tag. A nonce has 7 to 13 bytes, and must never repeat."""
        data = bytearray(plain + b"\0\0\0\0")
        self._apply(nonce, data, True)
        return bytes(data)

    def open(self, nonce: bytes, sealed: bytes) -> "bytes | None":
        """The plaintext, or None if the tag is wrong."""
        data = bytearray(sealed)
        if len(data) < TAG_BYTES or self._apply(nonce, data, False):
            return None
        return bytes(data)[:-TAG_BYTES]

    def _apply(self, nonce: bytes, data: bytearray, sealing: bool) -> int:
        """XOR the key stream onto the text, and the tag onto what follows. Gives 0 if that was the tag."""
        encrypt = self._encrypt
        counter, stream, mac = self._blocks
        size = len(data) - TAG_BYTES
        pack_into(">B14sB", counter, 0, 14 - len(nonce), nonce, 0)
        pack_into(">B13sH", mac, 0, (TAG_BYTES - 2) << 2 | 14 - len(nonce), nonce, size)
        for at in range(size):
            place = at & 15
            if not place:
                counter[15] += 1
                encrypt(counter, stream)
                encrypt(mac, mac)
            before = data[at]
            data[at] = after = before ^ stream[place]
            mac[place] ^= before if sealing else after
        counter[15] = 0
        encrypt(counter, stream)
        encrypt(mac, mac)
        difference = 0  # gathered whole, so the time taken does not tell which byte is wrong
        for place in range(TAG_BYTES):
            data[size + place] ^= mac[place] ^ stream[place]
            difference |= data[size + place]
        return difference
