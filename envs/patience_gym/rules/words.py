"""Words for cards. Cards, ranks and suits are plain integers."""

from patience_gym.cards import CODES, parse_cards
from patience_gym.jit.compiler import inlined
from patience_gym.rules.record import rank, suit

ACE, JACK, QUEEN, KING = 0, 10, 11, 12
CLUBS, DIAMONDS, HEARTS, SPADES = range(4)


def card_named(name: str) -> int:
    """For constants outside a class, such as `ACE_OF_SPADES = card_named("AS")`."""
    (standard,) = parse_cards(name)
    return CODES[standard]


@inlined
def high_rank(card: int) -> int:
    """The rank when aces are high: one above the king's."""
    return KING + 1 if rank(card) == ACE else rank(card)


@inlined
def rank_above(card: int) -> int:
    """The next rank when ranks wrap round, so that an ace is above a king."""
    return ACE if rank(card) == KING else rank(card) + 1


@inlined
def is_red(card: int) -> bool:
    return (suit(card) == DIAMONDS) | (suit(card) == HEARTS)
