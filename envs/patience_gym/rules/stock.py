"""The stock, which is `deck[dealt:]`. Its seen cards are linked through `under`, like a pile."""

from patience_gym.cards import PACK
from patience_gym.jit import sets
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.face_down import ALL_CARDS
from patience_gym.rules.record import NONE, UNSEEN, Record, add_to_height, height, hides_cards, put


@inlined
def stock_size(record: Record) -> int:
    return len(record.deck) - signed(record.dealt)


@inlined
def next_in_stock(record: Record) -> int:
    """Its top card, seen or not; or NONE."""
    return signed(record.deck[record.dealt]) if record.dealt < len(record.deck) else NONE


@inlined
def seen_top(record: Record) -> int:
    """Its top card if that has been seen, or else NONE."""
    card = next_in_stock(record)
    return NONE if record.under[card] == UNSEEN else card


@inlined
def passes_over(record: Record) -> int:
    return signed(record.passes[0]) if hides_cards(record) else 0


@inlined
def deal_card(record: Record, place: int) -> None:
    dealt = record.dealt  # read once, since LLVM cannot tell that `put` leaves it alone
    put(record, record.deck[dealt], place)
    record.dealt = dealt + 1
    add_to_height(record, place, 1)


@inlined
def deal_face_up(record: Record, place: int, count: int) -> None:
    below = signed(record.top[place])
    slot = signed(record.dealt)
    end = slot + count
    while slot != end:
        card = signed(record.deck[slot])
        record.under[card] = below
        below = card
        slot += 1
    record.top[place] = below
    record.dealt = end
    add_to_height(record, place, count)


@inlined
def take_back(record: Record, waste: int, count: int) -> None:
    """Put so many of the waste's cards back on the stock, where they stay seen."""
    card = signed(record.top[waste])
    below = seen_top(record)
    dealt = signed(record.dealt)
    for slot in range(dealt - 1, dealt - 1 - count, -1):
        following = signed(record.under[card])
        record.deck[slot] = card
        record.under[card] = below
        below = card
        card = following
    record.top[waste] = card
    record.dealt = dealt - count
    add_to_height(record, waste, -count)


@inlined
def show_stock(record: Record, count: int) -> None:
    """Let the player see so many cards from the top of the stock."""
    dealt = signed(record.dealt)
    end = min(dealt + count, len(record.deck))
    if dealt < end and record.under[record.deck[end - 1]] == UNSEEN:
        below = NONE
        for slot in range(end - 1, dealt - 1, -1):
            card = signed(record.deck[slot])
            record.under[card] = below
            below = card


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
    this_pass = dealt_in_turns(cards_drawn)
    next_pass = this_pass if has_pass_left else 0
    waste_size = height(record, waste)

    # The next pass begins with the waste's bottom card.
    card = signed(record.top[waste])
    reach = 1 << card
    index = waste_size - 1
    while card != NONE:
        reach |= (next_pass >> index & 1) << card
        card = signed(record.under[card])
        index -= 1

    dealt = signed(record.dealt)
    slots = (this_pass | next_pass >> waste_size) << dealt & ALL_CARDS
    slots |= signed(dealt < PACK) << PACK - 1  # the last deal shows the last card, however few it turns
    while slots:
        reach |= 1 << signed(record.deck[sets.lowest(slots)])
        slots &= slots - 1
    return reach & ALL_CARDS
