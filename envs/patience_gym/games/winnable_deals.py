"""The shuffle that `UpAndUpWinnable` describes."""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.rules import Option, RulesError, chance
from patience_gym.rules.base import options_of, values_of
from patience_gym.rules.record import MAX_PLACES, Record, gather, put, rank, take

BREAK_ODDS = 6  # one card in so many starts a new run although it could extend one
FEWEST_PILES = 4  # since cards of one rank need a pile each
SUIT_ORDERS = np.array(list(permutations(range(4))), np.uint8)


def shuffle_for(game: Any) -> Callable[[Record, np.uint64], np.uint64]:
    """The shuffle for a class's `piles` and `cards`. The latter may be an option or a constant."""
    piles = game.piles
    if piles < FEWEST_PILES or not all(1 <= cards <= PACK for cards in values_of(game, "cards")):
        raise RulesError(f"{game.__name__}: winnable deals need {FEWEST_PILES} `piles` or more, and 1 to 52 `cards`")
    is_option = isinstance(game.cards, Option)
    option = options_of(game).index(game.cards) if is_option else 0
    fixed_cards = 0 if is_option else game.cards

    def shuffle(record: Record, state: np.uint64) -> np.uint64:
        cards = np.int64(record.options[option]) if is_option else fixed_cards
        return deal_backwards(record, state, piles, cards)

    shuffle.__qualname__ = f"winnable_{piles}_{option}_{fixed_cards}"  # cached code tells functions apart by name
    return compiled(shuffle)


@inlined
def pick(state: np.uint64, piles: int) -> tuple[np.uint64, int]:
    """Sets of piles are sets of bits, so that picking one takes no loop."""
    state, member = chance.draw(state, bits.count(piles))
    return state, bits.nth(piles, member)


@inlined
def tops_its_predecessor(record: Record, pile: int) -> bool:
    card = record.top[pile]
    return rank(record.under[card]) + 1 == rank(card)


@inlined
def deal_backwards(record: Record, state: np.uint64, piles: int, cards: Any) -> np.uint64:
    """Fill the deck with an order that `lay_out` deals into a position that can be won."""
    room = bits.scratch(MAX_PLACES, np.int64)  # each pile's dealt height, less its height now
    in_play = (1 << PACK) - 1
    built = False
    while not built:  # with few cards, the last ones may fit nowhere
        if cards < PACK:
            state = chance.shuffle(record, state)
            in_play = 0
            for place in range(cards):
                in_play |= 1 << record.deck[place]
        state, built = build_won_position(record, room, state, in_play, piles, cards)
    state = play_backwards(record, room, state, piles)
    for place in range(cards - 1, -1, -1):
        record.deck[place] = take(record, place % piles)
    return state


@inlined
def build_won_position(
    record: Record, room: np.ndarray, state: np.uint64, in_play: int, piles: int, cards: int
) -> tuple[np.uint64, bool]:
    """Lay the cards out in ascending piles, in which all cards above the dealt height are in one run."""
    gather(record)
    short = 0  # the piles that are below their dealt height
    one_lower = 0  # and those that show the rank below
    for pile in range(piles):
        room[pile] = (cards - pile + piles - 1) // piles
        short |= (room[pile] > 0) << pile
    for own_rank in range(13):
        state, order = chance.draw(state, len(SUIT_ORDERS))
        same_rank = 0
        for turn in range(4):
            card = 4 * own_rank + SUIT_ORDERS[order, turn]
            if in_play >> card & 1:
                extending = one_lower & ~same_rank
                starting = short & ~one_lower & ~same_rank
                if not extending | starting:
                    return state, False
                state, luck = chance.draw(state, BREAK_ODDS)
                starts = (extending == 0) | ((luck == 0) & (starting != 0))
                state, pile = pick(state, starting if starts else extending)
                put(record, card, pile)
                room[pile] -= 1
                short &= ~((room[pile] <= 0) << pile)
                same_rank |= 1 << pile
        one_lower = same_rank
    return state, True


@inlined
def play_backwards(record: Record, room: np.ndarray, state: np.uint64, piles: int) -> np.uint64:
    """Lift cards off their predecessors onto short piles, until every pile has its dealt height.

    A pile that has received a card gives no more, so this ends; and a pile that is too tall has
    received none, so it can always give.
    """
    giving = 0
    short = 0
    for pile in range(piles):
        giving |= tops_its_predecessor(record, pile) << pile
        short |= (room[pile] > 0) << pile
    while short:
        state, target = pick(state, short)
        giving &= ~(1 << target)
        state, source = pick(state, giving)
        put(record, take(record, source), target)
        room[source] += 1
        room[target] -= 1
        giving &= ~((not tops_its_predecessor(record, source)) << source)
        short &= ~((room[target] == 0) << target)
        short |= (room[source] > 0) << source
    return state
