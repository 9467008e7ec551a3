"""The masks of Trusty Twelve and its relatives, which compare a card with all top cards at once."""

from types import SimpleNamespace

import numpy as np

from patience_gym.cards import PACK
from patience_gym.games import KnottyNines, SweetSixteen, TrustyTwelve
from patience_gym.games.fast.ascending import closing_up
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.rules.record import NONE, Record, rank
from patience_gym.rules.stock import stock_size
from patience_gym.rules.words import is_red


def _tune(definition: type[TrustyTwelve]) -> SimpleNamespace:
    piles = definition.piles
    alternates = definition.suits == "colours"
    fit = definition().can_stack
    fits = np.array([*(sum(fit(card, onto) << onto for onto in range(PACK)) for card in range(PACK)), 0])

    def mark_legal(record: Record, mask: np.ndarray) -> bool:
        red = bits.matches(record.top, 0xFC, 1) | bits.matches(record.top, 0xFC, 2)
        playing = ~bits.matches(record.top, 0, NONE) & (1 << piles) - 1
        at_once = False
        for source in range(piles):
            card = record.top[source]
            targets = bits.matches(record.top, 3, rank(card) + 1 << 2) & playing
            if alternates:
                targets &= red ^ -np.int64(is_red(card))
            at_once |= (targets != 0) & (fits[card] >> record.under[card] & 1 == 0)
            bits.write_flags(closing_up(targets, source), mask, source * (piles - 1), piles - 1)
        return stock_size(record) > 0 and (at_once or _can_dig(record, fits, piles))

    mark_legal.__qualname__ = f"{definition.__name__}.mark_legal"
    return SimpleNamespace(mark_legal=inlined(mark_legal))


@inlined
def _can_dig(record: Record, fits: np.ndarray, piles: int) -> bool:
    showing = 0
    for pile in range(piles):
        showing |= 1 << record.top[pile]
    for pile in range(piles):
        card = record.top[pile]
        while fits[card] & showing:
            if not fits[card] >> record.under[card] & 1:
                return True
            card = record.under[card]
    return False


TWELVE, NINE, SIXTEEN = map(_tune, (TrustyTwelve, KnottyNines, SweetSixteen))
