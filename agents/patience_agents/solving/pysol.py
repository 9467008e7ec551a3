"""PySolFC's numbered games."""

from pysol_cards.cards import CardRenderer, createCards, ms_rearrange
from pysol_cards.random import LCRandom31, MTRandom

from patience_gym.options import check_count

FIRST_MERSENNE_GAME = 32000  # pysol_cards.random.shuffle switches one game too late


def pysol_deck(number: int) -> tuple[str, ...]:
    """The deck of PySolFC's game with this number, in the order in which it is dealt."""
    if check_count("a PySolFC game number", number) > MTRandom.MAX_SEED:
        raise ValueError(f"PySolFC's game numbers end at 10**20, not {number}")
    if number < FIRST_MERSENNE_GAME:
        cards = LCRandom31(int(number)).shuffle(ms_rearrange(createCards(1)))
    else:
        cards = MTRandom(int(number)).shuffle(createCards(1))
    return tuple(CardRenderer(print_ts=True).render_l(reversed(cards)))
