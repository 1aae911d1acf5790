"""The core's AES-CCM on the host."""

from motecore.security.ccm import Ccm

_REMEMBERED = 4096


class SharedCcm(Ccm):
    """Serves every node that has the key, so a frame just sealed is not worked out again by each receiver."""

    def __init__(self, key: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update

        def encrypt(block: bytearray, out: bytearray) -> None:
            out[:] = aes(block)

        super().__init__(encrypt)
        self._recent: dict[tuple[bytes, bytes], bytes] = {}

    def seal(self, nonce: bytes, plain: bytes) -> bytes:
        if len(self._recent) >= _REMEMBERED:
            self._recent.clear()
        sealed = super().seal(nonce, plain)
        self._recent[nonce, sealed] = plain
        return sealed

    def open(self, nonce: bytes, sealed: bytes) -> bytes | None:
        return self._recent.get((nonce, sealed)) or super().open(nonce, sealed)
