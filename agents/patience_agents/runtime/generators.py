"""The global random generators of Python, NumPy and torch, which other people's code draws from."""

# ruff: noqa: NPY002

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

_turn = threading.RLock()  # All threads share the generators, so they must take turns.


@contextmanager
def borrowed_generators() -> Iterator[None]:
    """Put the generators back afterwards as they were found."""
    with _turn, ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                restoring.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield


def seed_generators(*entropy: int) -> None:
    """Seed all three from these numbers. Torch is left alone if nothing has imported it."""
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
