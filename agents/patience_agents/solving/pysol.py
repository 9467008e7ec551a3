"""PySolFC's deals."""

import re

from pysol_cards.cards import Card, CardRenderer, createCards, ms_rearrange
from pysol_cards.random import LCRandom31, MTRandom

from patience_gym import Game
from patience_gym.lowlevel import SUITS, check_count, find_game

FIRST_MERSENNE_DEAL = 32000  # pysol_cards.random.shuffle switches one deal too late
PYSOL_SUITS = "CSHD"  # in the order of its pack


def pysol_deck(number: int | str, env_id: str | Game | None = None) -> tuple[str, ...]:
    """Return the deck of PySolFC's deal with this number, in the order in which it is dealt.

    Args:
        number: It may be as PySolFC shows it: "#00000012345678901234", or "ms24" for Microsoft's shuffle.
        env_id: The game whose cards are shuffled. Without it, they are one ordinary pack.
    """
    microsoft = False
    if isinstance(number, str):
        without_separators = re.sub(r"(?<=[0-9])[-_,]|[\s#]", "", number.lower())
        shown = re.fullmatch(r"(ms)?([0-9]{1,30})", without_separators)
        if not shown:
            raise ValueError(f"the number of a PySolFC deal is like 123456, #00123 or ms24, not {number!r:.60}")
        microsoft = bool(shown[1])
        number = int(shown[2])
    highest = LCRandom31.MAX_SEED if microsoft else MTRandom.MAX_SEED
    number = check_count("the number of a PySolFC deal", number, most=highest)

    cards = createCards(1) if env_id is None else _cards_of(find_game(env_id))
    if microsoft or number < FIRST_MERSENNE_DEAL:
        cards = LCRandom31(number).shuffle(ms_rearrange(cards))
    else:
        cards = MTRandom(number).shuffle(cards)
    return tuple(CardRenderer(print_ts=True).render_l(reversed(cards)))


def _cards_of(game: Game) -> list[Card]:
    """With fewer than four suits, each takes the place of its share of PySolFC's."""
    suits = sorted(PYSOL_SUITS.index(SUITS[suit]) for suit in game.pack.suits)
    cards = createCards(game.pack.packs)
    for card in cards:
        card.suit = suits[card.suit * len(suits) // len(PYSOL_SUITS)]
    return cards
