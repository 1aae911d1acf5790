"""A random stream for each purpose, so that one seed gives every protocol the same field and traffic."""

import zlib

import numpy as np


def stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
