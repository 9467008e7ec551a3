"""The shuffle that `UpAndUpWinnable` describes."""

from itertools import permutations

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.rules import chance
from patience_gym.rules.record import Record, gather, put, take
from patience_gym.tuned.building import PILES, is_hop
from patience_gym.tuned.up_and_up import CARDS, NEEDS

BREAK_ODDS = 6  # one card in so many starts a new run although it could extend one
ALL_PILES = (1 << PILES) - 1  # sets of piles are sets of bits, so that picking one takes no loop

SUIT_ORDERS = np.array(list(permutations(range(4))), np.uint8)


@inlined
def pick(state: np.uint64, piles: int) -> tuple[np.uint64, int]:
    state, member = chance.draw(state, bits.count(piles))
    return state, bits.nth(piles, member)


@compiled
def shuffle(table: Record, state: np.uint64) -> np.uint64:
    """Fill the deck with an order that `lay_out` deals into a position that can be won."""
    cards = table.options[CARDS]
    room = bits.scratch(PILES, np.int64)  # each pile's dealt height, less its height now
    in_play, built = (1 << PACK) - 1, False
    while not built:  # with few cards, the last ones may fit nowhere
        if cards < PACK:
            state = chance.shuffle(table, state)
            in_play = 0
            for place in range(cards):
                in_play |= 1 << table.deck[place]
        state, built = build_won_position(table, room, state, in_play)
    state = play_backwards(table, room, state)
    for place in range(cards - 1, -1, -1):
        table.deck[place] = take(table, place % PILES)
    return state


@inlined
def build_won_position(table: Record, room: np.ndarray, state: np.uint64, in_play: int) -> tuple[np.uint64, bool]:
    """Lay the cards out in ascending piles, in which all cards above the dealt height are in one run."""
    gather(table)
    for pile in range(PILES):
        room[pile] = (table.options[CARDS] - pile + PILES - 1) // PILES
    short, one_lower = ALL_PILES, 0
    for rank in range(13):
        state, order = chance.draw(state, len(SUIT_ORDERS))
        same_rank = 0
        for turn in range(4):
            card = 4 * rank + SUIT_ORDERS[order, turn]
            if in_play >> card & 1:
                extending, starting = one_lower & ~same_rank, short & ~one_lower & ~same_rank
                if not extending | starting:
                    return state, False
                state, luck = chance.draw(state, BREAK_ODDS)
                starts = (extending == 0) | ((luck == 0) & (starting != 0))
                state, pile = pick(state, starting if starts else extending)
                put(table, card, pile)
                room[pile] -= 1
                short &= ~((room[pile] <= 0) << pile)
                same_rank |= 1 << pile
        one_lower = same_rank
    return state, True


@inlined
def play_backwards(table: Record, room: np.ndarray, state: np.uint64) -> np.uint64:
    """Lift cards off their predecessors onto short piles, until every pile has its dealt height.

    A pile that has received a card gives no more, so this ends; and a pile that is too tall has
    received none, so it can always give.
    """
    giving = short = 0
    for pile in range(PILES):
        giving |= is_hop(table, NEEDS, table.top[pile]) << pile
        short |= (room[pile] > 0) << pile
    while short:
        state, target = pick(state, short)
        giving &= ~(1 << target)
        state, source = pick(state, giving)
        put(table, take(table, source), target)
        room[source] += 1
        room[target] -= 1
        giving &= ~((not is_hop(table, NEEDS, table.top[source])) << source)
        short = short & ~((room[target] == 0) << target) | (room[source] > 0) << source
    return state
