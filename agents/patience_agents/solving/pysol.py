"""PySolFC's numbered games."""

import re

from pysol_cards.cards import CardRenderer, createCards, ms_rearrange
from pysol_cards.random import LCRandom31, MTRandom

from patience_gym.lowlevel import check_count

FIRST_MERSENNE_GAME = 32000  # pysol_cards.random.shuffle switches one game too late


def pysol_deck(number: int | str) -> tuple[str, ...]:
    """The deck of PySolFC's game with this number, in the order in which it is dealt.

    The number may be as PySolFC shows it: "#00000012345678901234", or "ms24" for Microsoft's shuffle.
    """
    microsoft = False
    if isinstance(number, str):
        without_separators = re.sub(r"(?<=[0-9])[-_,]|[\s#]", "", number.lower())
        shown = re.fullmatch(r"(ms)?([0-9]{1,30})", without_separators)
        if not shown:
            raise ValueError(f"a PySolFC game number is like 123456, #00123 or ms24, not {number!r:.60}")
        microsoft = bool(shown[1])
        number = int(shown[2])
    highest = LCRandom31.MAX_SEED if microsoft else MTRandom.MAX_SEED
    number = check_count("a PySolFC game number", number, most=highest)
    if microsoft or number < FIRST_MERSENNE_GAME:
        cards = LCRandom31(number).shuffle(ms_rearrange(createCards(1)))
    else:
        cards = MTRandom(number).shuffle(createCards(1))
    return tuple(CardRenderer(print_ts=True).render_l(reversed(cards)))
