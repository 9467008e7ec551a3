"""Words for cards. Cards, ranks and suits are plain integers."""

from patience_gym.cards import CODES, parse_cards
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.mistakes import refuse
from patience_gym.rules.record import rank, suit

ACE = 0
JACK = 10
QUEEN = 11
KING = 12
CLUBS, DIAMONDS, HEARTS, SPADES = range(4)


def card_named(name: str) -> int:
    """Return the card with this `name`. It is for constants, such as `ACE_OF_SPADES = card_named("AS")`."""
    (standard,) = parse_cards(name)
    return CODES[standard]


@inlined
def make_card(rank: int, suit: int) -> int:
    """Return the card of this `rank` and `suit`."""
    if not (ACE <= rank <= KING and CLUBS <= suit <= SPADES):
        refuse(
            0, "a card's rank is from 0 to 12, and its suit from 0 to 3, not %lld", suit if 0 <= rank <= KING else rank
        )
    return 4 * signed(rank) + signed(suit)


@inlined
def high_rank(card: int) -> int:
    """Return the rank of `card` when aces are high, so that an ace's is one above a king's."""
    return KING + 1 if rank(card) == ACE else rank(card)


@inlined
def rank_above(card: int) -> int:
    """Return the next rank up from `card` when ranks wrap round, so that an ace is above a king."""
    return ACE if rank(card) == KING else rank(card) + 1


@inlined
def is_red(card: int) -> bool:
    """Return whether `card` is a diamond or a heart."""
    return (suit(card) == DIAMONDS) | (suit(card) == HEARTS)
