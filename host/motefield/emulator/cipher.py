"""AES-CCM on the host."""

from motecore.security.ccm import TAG_BYTES, Ccm


class SharedCcm(Ccm):
    """OpenSSL's. One serves every node that has the key, so that they open each frame once between them."""

    def __init__(self, key: bytes) -> None:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESCCM

        self._aes, self._forged = AESCCM(key, TAG_BYTES), InvalidTag

    def seal(self, nonce: bytes, plain: bytes) -> bytes:
        return self._aes.encrypt(nonce, plain, None)

    def open(self, nonce: bytes, sealed: bytes) -> bytes | None:
        try:
            return self._aes.decrypt(nonce, sealed, None) if len(sealed) >= TAG_BYTES else None
        except self._forged:
            return None
