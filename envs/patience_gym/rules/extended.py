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
def unseen_cards(record: Record) -> int:
    return sets.where_52(record.under, UNSEEN)


@inlined
def face_down_slots(record: Record) -> int:
    return ALL_CARDS ^ sets.where_52(record.lies_in, NONE)


@inlined
def seen_top(record: Record) -> int:
    """The stock's top card if it has been seen, or else NONE."""
    card = signed(record.deck[record.dealt]) if record.dealt < PACK else NONE
    return NONE if record.under[card] == UNSEEN else card


@inlined
def place_showing(record: Record, card: int) -> int:
    """The place whose top card this is, or NOWHERE."""
    return sets.lowest(sets.where_32(record.top, card))


@inlined
def find_card(record: Record, card: int) -> tuple[int, int]:
    """A seen card's place, or NOWHERE in the stock; and how many cards lie on it."""
    depth, place = 0, place_showing(record, card)
    while place == NOWHERE and card < PACK:
        card, depth = sets.lowest(sets.where_52(record.under, card)), depth + 1
        place = place_showing(record, card)
    return place, depth


@inlined
def deal_face_up(record: Record, place: int, count: int) -> None:
    below, slot, end = signed(record.top[place]), signed(record.dealt), signed(record.dealt) + count
    while slot != end:
        card = signed(record.deck[slot])
        record.under[card], below, slot = below, card, slot + 1
    record.top[place], record.dealt = below, end
    record.heights[place] += count


@inlined
def take_back(record: Record, waste: int, count: int) -> None:
    """Put so many of the waste's cards back on the stock, where they stay seen."""
    card, below, dealt = signed(record.top[waste]), seen_top(record), signed(record.dealt)
    for slot in range(dealt - 1, dealt - 1 - count, -1):
        following = signed(record.under[card])
        record.deck[slot], record.under[card] = card, below
        card, below = following, card
    record.top[waste], record.dealt = card, dealt - count
    record.heights[waste] -= count


@inlined
def show_stock(record: Record, count: int) -> None:
    """Let the player see so many cards from the top of the stock."""
    end = min(signed(record.dealt) + count, PACK)
    if record.dealt < end and record.under[record.deck[end - 1]] == UNSEEN:
        below = NONE
        for slot in range(end - 1, signed(record.dealt) - 1, -1):
            record.under[record.deck[slot]], below = below, signed(record.deck[slot])


@inlined
def note_covered(record: Record, covers: Any, piles: int) -> None:
    """`covers` has, for each pile, the set of those that cover it."""
    filled, covered = ~sets.where_32(record.heights, 0), 0
    for pile in range(piles):
        covered |= signed(covers[pile] & filled != 0) << pile
    record.covered = covered


@inlined
def piles_to_turn(record: Record) -> int:
    """Those whose top card is face down, and free."""
    return sets.where_32(record.top, NONE) & ~sets.where_32(record.down, 0) & ~signed(record.covered)


@inlined
def turn_up_free_cards(record: Record) -> None:
    piles = piles_to_turn(record)
    while piles:
        pile, piles = sets.lowest(piles), piles & piles - 1
        slot = sets.highest(sets.where_52(record.lies_in, pile))
        put(record, record.deck[slot], pile)
        record.lies_in[slot] = NONE
        record.down[pile] -= 1


@inlined
def dealt_in_turns(cards_drawn: int) -> int:
    """The indices in a stock, from 0, of the cards that dealing so many at a time leaves on top."""
    indices = 0
    for index in range(cards_drawn - 1, PACK, cards_drawn):
        indices |= 1 << index
    return indices


@inlined
def cards_in_reach(record: Record, waste: int, cards_drawn: int, has_pass_left: bool) -> int:
    """Those of the waste and the stock that dealing alone would bring to the top of the waste."""
    in_turn, size, dealt = dealt_in_turns(cards_drawn), signed(record.heights[waste]), signed(record.dealt)
    card, next_pass = signed(record.top[waste]), in_turn if has_pass_left else 0
    reach, index = 1 << card, size - 1
    while card != NONE:
        reach, card, index = reach | (next_pass >> index & 1) << card, signed(record.under[card]), index - 1
    slots = ((in_turn | next_pass >> size) & ALL_CARDS >> dealt) << dealt | signed(dealt < PACK) << PACK - 1
    while slots:
        reach, slots = reach | 1 << signed(record.deck[sets.lowest(slots)]), slots & slots - 1
    return reach & ALL_CARDS
