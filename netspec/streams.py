"""Random numbers keyed by name, so that one part of a spec never shifts the draws of another."""

import hashlib
import json

import numpy as np


def stream(seed: int, purpose: str, *names: str | int) -> np.random.Generator:
    """Return the random stream that one named thing uses for one purpose.

    A variant and its base model therefore start with the same weights wherever they overlap, and see the
    items in the same order. The key is a fixed digest because `hash` differs between processes.
    """
    digest = hashlib.sha256(json.dumps([seed, purpose, *names]).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest[:16], "little")))
