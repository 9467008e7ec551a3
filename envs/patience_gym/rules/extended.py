"""The handling of cards on the extended record, which adds face-down cards, a seen stock and passes.

A card is unseen exactly when `under[card]` is UNSEEN, be it in the stock or face down. Which one lies where is only in
`deck`, so nothing that reads `top` and `under` can depend on it. A face-down card keeps the slot of `deck` that it was
dealt from, and `lies_in` has its pile. Seen cards of the stock are linked through `under`, like a pile.
"""

from typing import Any

from patience_gym.cards import PACK
from patience_gym.jit import sets
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.record import NONE, UNSEEN, Record, put

ALL_CARDS = (1 << PACK) - 1
NOWHERE = 64


@inlined
def unseen_cards(table: Record) -> int:
    return sets.where_52(table.under, UNSEEN)


@inlined
def face_down_slots(table: Record) -> int:
    return ALL_CARDS ^ sets.where_52(table.lies_in, NONE)


@inlined
def seen_top(table: Record) -> int:
    """The stock's top card if it has been seen, or else NONE."""
    card = signed(table.deck[table.dealt]) if table.dealt < PACK else NONE
    return NONE if table.under[card] == UNSEEN else card


@inlined
def place_showing(table: Record, card: int) -> int:
    """The place whose top card this is, or NOWHERE."""
    return sets.lowest(sets.where_32(table.top, card))


@inlined
def find_card(table: Record, card: int) -> tuple[int, int]:
    """A seen card's place, or NOWHERE in the stock; and how many cards lie on it."""
    depth, place = 0, place_showing(table, card)
    while place == NOWHERE and card < PACK:
        card, depth = sets.lowest(sets.where_52(table.under, card)), depth + 1
        place = place_showing(table, card)
    return place, depth


@inlined
def deal_face_up(table: Record, place: int, count: int) -> None:
    below, slot, end = signed(table.top[place]), signed(table.dealt), signed(table.dealt) + count
    while slot != end:
        card = signed(table.deck[slot])
        table.under[card], below, slot = below, card, slot + 1
    table.top[place], table.dealt = below, end
    table.heights[place] += count


@inlined
def take_back(table: Record, waste: int, count: int) -> None:
    """Put so many of the waste's cards back on the stock, where they stay seen."""
    card, below, dealt = signed(table.top[waste]), seen_top(table), signed(table.dealt)
    for slot in range(dealt - 1, dealt - 1 - count, -1):
        following = signed(table.under[card])
        table.deck[slot], table.under[card] = card, below
        card, below = following, card
    table.top[waste], table.dealt = card, dealt - count
    table.heights[waste] -= count


@inlined
def show_stock(table: Record, count: int) -> None:
    """Let the player see so many cards from the top of the stock."""
    end = min(signed(table.dealt) + count, PACK)
    if table.dealt < end and table.under[table.deck[end - 1]] == UNSEEN:
        below = NONE
        for slot in range(end - 1, signed(table.dealt) - 1, -1):
            table.under[table.deck[slot]], below = below, signed(table.deck[slot])


@inlined
def note_covered(table: Record, covers: Any, piles: int) -> None:
    """`covers` has, for each pile, the set of those that cover it."""
    filled, covered = ~sets.where_32(table.heights, 0), 0
    for pile in range(piles):
        covered |= signed(covers[pile] & filled != 0) << pile
    table.covered = covered


@inlined
def piles_to_turn(table: Record) -> int:
    """Those whose top card is face down, and free."""
    return sets.where_32(table.top, NONE) & ~sets.where_32(table.down, 0) & ~signed(table.covered)


@inlined
def turn_up_free_cards(table: Record) -> None:
    piles = piles_to_turn(table)
    while piles:
        pile, piles = sets.lowest(piles), piles & piles - 1
        slot = sets.highest(sets.where_52(table.lies_in, pile))
        put(table, table.deck[slot], pile)
        table.lies_in[slot] = NONE
        table.down[pile] -= 1


@inlined
def dealt_in_turns(cards_drawn: int) -> int:
    """The indices in a stock, from 0, of the cards that dealing so many at a time leaves on top."""
    indices = 0
    for index in range(cards_drawn - 1, PACK, cards_drawn):
        indices |= 1 << index
    return indices


@inlined
def cards_in_reach(table: Record, waste: int, cards_drawn: int, has_pass_left: bool) -> int:
    """Those of the waste and the stock that dealing alone would bring to the top of the waste."""
    in_turn, size, dealt = dealt_in_turns(cards_drawn), signed(table.heights[waste]), signed(table.dealt)
    card, next_pass = signed(table.top[waste]), in_turn if has_pass_left else 0
    reach, index = 1 << card, size - 1
    while card != NONE:
        reach, card, index = reach | (next_pass >> index & 1) << card, signed(table.under[card]), index - 1
    slots = ((in_turn | next_pass >> size) & ALL_CARDS >> dealt) << dealt | signed(dealt < PACK) << PACK - 1
    while slots:
        reach, slots = reach | 1 << signed(table.deck[sets.lowest(slots)]), slots & slots - 1
    return reach & ALL_CARDS
