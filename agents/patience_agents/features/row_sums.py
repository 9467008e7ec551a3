"""Adding up the embeddings that the cards pick, as an agent does when it plays."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from patience_gym.lowlevel import PACK, bits, inlined, kernel_of

WIDTH = 64  # of an embedding
COUNTS = 14  # a count picks one of so many rows, and the last serves for all higher counts
CARD_SHARE = np.float32(1 / 8)  # each card's weight in the total, which keeps that near 1

# There is a list of rows for each card. Then an empty one stands for the position as a whole, as if it were one more
# card, and the last has the rows that all cards share.
WHOLE, SHARED, LISTS = range(PACK, PACK + 3)
ROOM = 2 * (PACK + 12)  # for one list, which is its length and then its rows
ALL_ROOM = LISTS * ROOM


@cache
def summing_kernel(version: Any) -> Callable[..., None]:
    """The kernel that writes the features of afterstates. `version` is a module with a `list_rows`."""

    @kernel_of("the policy")
    def sum_cards(
        relations: Any,
        is_detailed: bool,
        observations: np.ndarray,
        gains: np.ndarray,
        draws: np.ndarray,
        embeddings: np.ndarray,
        features: np.ndarray,
    ) -> None:
        rows = bits.scratch(ALL_ROOM, np.uint16)
        shared = bits.scratch(WIDTH, np.float32)
        of_card = bits.scratch(WIDTH, np.float32)
        total = bits.scratch(WIDTH, np.float32)
        rows[WHOLE * ROOM] = 0
        for index in range(len(observations)):
            cards = version.list_rows(relations, is_detailed, observations[index], gains[index], draws[index], rows)
            for unit in range(WIDTH):
                shared[unit] = total[unit] = 0
            add_list(embeddings, rows, SHARED * ROOM, shared)

            cards |= 1 << WHOLE
            while cards:
                card = bits.lowest(cards)
                cards &= cards - 1
                bits.copy_bytes(shared, 0, of_card, 0, WIDTH)
                add_list(embeddings, rows, card * ROOM, of_card)
                for unit in range(WIDTH):
                    total[unit] += of_card[unit] if of_card[unit] > 0 else np.float32(0)
            for unit in range(WIDTH):
                features[index, unit] = CARD_SHARE * total[unit]

    return sum_cards


@inlined
def add_list(embeddings: np.ndarray, rows: np.ndarray, start: int, total: np.ndarray) -> None:
    """Add to `total` the embeddings of the list at `start`."""
    for place in range(start + 1, start + 1 + rows[np.uint64(start)]):
        bits.add_floats(embeddings, rows[np.uint64(place)] * WIDTH, total, 0, WIDTH)
