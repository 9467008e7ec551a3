"""Spider's score, from all the cards at once and with no walk down the piles."""

from types import SimpleNamespace

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.rules.pack import make_pack
from patience_gym.rules.record import MAX_CODES, OUT_OF_PLAY, SECOND_PACK, Record, rank
from patience_gym.rules.words import KING

_NO_CARD = 255


def _with_suits(suits: int) -> SimpleNamespace:
    kept_bits = SECOND_PACK - 4 // suits  # of a code; the copies of a card differ only in the others
    parents = np.full(MAX_CODES, _NO_CARD, np.uint8)
    for code in make_pack(2).codes:
        if rank(code) != KING:
            parents[code] = code + 4 & kept_bits

    def count_score(record: Record) -> int:
        score = np.uint8(0)  # so that a vector holds many
        for code in range(MAX_CODES):
            below = record.under[code]
            score = np.uint8(score + ((np.uint8(below & kept_bits) == parents[code]) | (below == OUT_OF_PLAY)))
        return np.int64(score)  # type: ignore[return-value]

    count_score.__qualname__ = f"count_score_{suits}"
    return SimpleNamespace(count_score=inlined(count_score))


ONE_SUIT = _with_suits(1)
TWO_SUITS = _with_suits(2)
FOUR_SUITS = _with_suits(4)
