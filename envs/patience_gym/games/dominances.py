"""The dominances that the package's games claim, each with its reason and its preconditions."""

from collections.abc import Sequence
from typing import Any

import patience_gym.games.preconditions as where
from patience_gym.cards import PACK
from patience_gym.games.preconditions import PYRAMID_COVERS
from patience_gym.rules import (
    ACE,
    AWAY,
    KING,
    QUEEN,
    STOCK,
    UNLIMITED,
    Table,
    Unseen,
    hopeless,
    hopeless_start,
    make_card,
    needless,
    rank,
    safe,
    suit,
)
from patience_gym.rules.dominances import dominance, requires

RANKS = 13
SUITS = 4
ONE_SUIT = sum(1 << make_card(own, 0) for own in range(RANKS))  # as a set of cards
NO_CARD = PACK

# Building games


@safe
@requires(where.builds, where.moves_only_runs)
def card_that_none_needs(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """A card goes up at once if each that could ever lie on it, however indirectly, is up or could go up instead.

    Taking one from the stock or waste changes which others are in reach, unless they all are.
    """
    is_drawn = (source in (STOCK, rules.the_waste)) and rules.the_waste < rules.the_foundation
    if target < rules.the_foundation or (is_drawn and not (rules.cards_drawn == 1 and rules.passes == UNLIMITED)):
        return False
    return _is_unneeded(rules, table, card)


@needless
@requires(where.builds, where.moves_only_runs)
def taking_back_a_card_that_none_needs(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """A card need not come back from a foundation if `card_that_none_needs` would put it up again at once."""
    return source >= rules.the_foundation and _is_unneeded(rules, table, card)


SAFE_CARDS = card_that_none_needs, taking_back_a_card_that_none_needs


def _is_unneeded(rules: Any, table: Table, card: int) -> bool:
    """For building down by one rank: in suit, in alternating colours, or in any suit."""
    if rank(card) <= 1:
        return True
    for other in range(SUITS):
        if other != suit(card) and _cards_up(rules, table, other) < _cards_wanted_up(rules, card, other):
            return False
    return True


def _cards_wanted_up(rules: Any, card: int, other_suit: int) -> int:
    """How far that suit must be up, for its cards that could lie on this one to be able to go up instead."""
    if rules.can_stack(make_card(rank(card) - 1, other_suit), card):
        return rank(card) - 1
    grandchild = make_card(rank(card) - 2, other_suit)
    for middle_suit in range(SUITS):
        child = make_card(rank(card) - 1, middle_suit)
        if rules.can_stack(child, card) and rules.can_stack(grandchild, child):
            return rank(card) - 2
    return 0


def _cards_up(rules: Any, table: Table, of_suit: int) -> int:
    for place in range(rules.the_foundation, rules.the_foundation + rules.foundations):
        if table.has_cards(place) and suit(table.top(place)) == of_suit:
            return table.height(place)
    return 0


@safe
@requires(where.builds, where.takes_nothing_back)
def card_that_nothing_fits(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """Where nothing comes back, a card goes up at once if all that could be put on it are up."""
    if target < rules.the_foundation:
        return False
    return rank(card) == ACE or all(
        _cards_up(rules, table, other) >= rank(card) or not rules.can_stack(make_card(rank(card) - 1, other), card)
        for other in range(SUITS)
    )


@needless
@requires(where.builds, where.has_no_cells, where.moves_runs_freely)
def splitting_a_run(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """Where runs of any length move, part of one goes to another pile only to let the card under it go up.

    That card takes the same cards as the one that gets covered, and can move with the run on it.
    """
    if not (0 <= source < rules.piles and target < rules.piles):
        return False
    for depth in range(table.height(source) - table.face_down(source) - 1):
        if table.card(source, depth) == card:
            freed = table.card(source, depth + 1)
            return rules.can_stack(card, freed) and _cards_up(rules, table, suit(freed)) != rank(freed)
    return False


@hopeless
@requires(where.builds, where.has_no_cells)
def card_that_can_never_leave(rules: Any, table: Table, unseen: Unseen) -> bool:
    """A game is lost if some card can never leave the card under it.

    To leave, a card needs a gap, an uncovered card that it fits, or all the lower ones to be up. The test takes a card
    that could ever be uncovered to stay so, and the stock to be at hand.
    """
    # Each card that lies in a pile, with the one under it, and whether it is face down.
    waiting = [(0, 0, False)][:0]  # compiled code must see the type of a list's items
    covered = 0
    has_gap = False
    for pile in range(rules.piles):
        face_up = table.height(pile) - table.face_down(pile)
        card = NO_CARD
        for depth in range(table.height(pile)):
            above = card
            card = table.card(pile, depth) if depth < face_up else unseen.beneath(pile, depth - face_up)
            if above != NO_CARD:
                waiting.append((above, card, depth > face_up))
                covered |= 1 << card
        if card == NO_CARD:
            has_gap = True
        else:
            waiting.append((card, NO_CARD, table.face_down(pile) > 0))

    gone = _up_for_good(rules, table)
    changed = True
    while changed and covered:
        changed = False
        for card, under, is_face_down in waiting:
            is_wanted = not has_gap if under == NO_CARD else covered >> under & 1 == 1
            is_stuck = is_face_down and covered >> card & 1 == 1
            if is_stuck or not is_wanted:
                continue
            suit_up_to_it = ONE_SUIT << suit(card) & (2 << card) - 1
            can_go_up = not covered & suit_up_to_it
            if can_go_up or (has_gap and rules.can_fill_gap(card)) or _fits_one(rules, card, ~(covered | gone)):
                covered &= ~(1 << under)
                has_gap |= under == NO_CARD
                changed = True
    return covered != 0


def _up_for_good(rules: Any, table: Table) -> int:
    """The set of cards that are on a foundation, and cannot come back."""
    cards = 0
    for of_suit in range(SUITS):
        for of_rank in range(_cards_up(rules, table, of_suit)):
            card = make_card(of_rank, of_suit)
            if not rules.can_take_back(card):
                cards |= 1 << card
    return cards


def _fits_one(rules: Any, card: int, cards: int) -> bool:
    if rank(card) == KING:
        return False
    first = make_card(rank(card) + 1, 0)
    return any(cards >> other & 1 and rules.can_stack(card, other) for other in range(first, first + SUITS))


@dominance("any_parent")
@requires(where.builds, where.has_no_cells, where.moves_runs_freely)
def any_parent(rules: Any, table: Table, unseen: Unseen) -> bool:
    """It makes no difference on which of the cards that it fits a card lies.

    Where runs of any length move, whichever of those is wanted can be freed as soon as any of them is.
    """
    return True


@dominance("any_turn")
@requires(where.builds, where.draws)
def any_turn(rules: Any, table: Table, unseen: Unseen) -> bool:
    """It makes no difference how far the stock has been dealt, if every later pass would come to that place."""
    return rules.passes == UNLIMITED and (table.stock == 0 or table.height(rules.the_waste) % rules.cards_drawn == 0)


# Clearing games


@hopeless
@requires(where.has_one_foundation, where.follows_neighbours)
def too_few_neighbours(rules: Any, table: Table, unseen: Unseen) -> bool:
    """Each card of the piles must go on one of the next rank up or down, and no card can take two."""
    return _lacks_neighbours(rules, table, unseen.stock, True)


@hopeless
@requires(where.has_one_foundation, where.follows_neighbours_in_line)
def too_few_neighbours_in_line(rules: Any, table: Table, unseen: Unseen) -> bool:
    """As `too_few_neighbours`, where an ace and a king are not neighbours."""
    return _lacks_neighbours(rules, table, unseen.stock, False)


def _one(of_rank: int) -> int:
    """A tally of cards is one integer, with four bits for each rank. This is the tally of one card."""
    return 1 << 4 * of_rank


def _count(tally: int, of_rank: int) -> int:
    return tally >> 4 * of_rank & 15


def _lacks_neighbours(rules: Any, table: Table, stock: Sequence[int], wraps: bool) -> bool:
    """Ranks that are two apart compete for the one between, so each in turn takes what it can from below."""
    if table.height(rules.the_foundation) != 1:  # any card might start it, and covered ones would count as in the piles
        return False
    in_play = 0
    for card in range(PACK):
        in_play += table.is_in_play(card) * _one(rank(card))  # with no branch, since this runs at every position
    in_piles = in_play - _one(rank(table.top(rules.the_foundation)))
    for card in stock:
        in_piles -= _one(rank(card))
    if _has_a_rank_out_of_reach(in_play, in_piles, wraps):
        return True

    # Steps of two from the ace come to every rank. If ranks wrap there is no first one, so go half way round again.
    wanting = ACE
    spare_below = SUITS if wraps else 0
    for _ in range(RANKS + 7 if wraps else RANKS):
        is_at_end = wanting == KING and not wraps
        above = 0 if is_at_end else _count(in_play, (wanting + 1) % RANKS)
        spare_below = above - max(_count(in_piles, wanting) - spare_below, 0)
        if spare_below < 0:
            return True
        if is_at_end:  # the twos are next
            spare_below = _count(in_play, ACE)
        wanting = (wanting + 2) % RANKS
    return False


def _has_a_rank_out_of_reach(in_play: int, in_piles: int, wraps: bool) -> bool:
    """Whether some rank is parted from the foundation's, and from all of the stock's, by ranks that have run out."""
    present = 0  # as sets of ranks
    reached = 0
    for of_rank in range(RANKS):
        present |= (_count(in_play, of_rank) > 0) << of_rank
        reached |= (_count(in_play - in_piles, of_rank) > 0) << of_rank
    before = 0
    while reached != before:
        before = reached
        neighbours = reached << 1 | reached >> 1
        if wraps:
            neighbours |= reached >> KING | (reached & 1) << KING
        reached |= neighbours & present
    return reached != present


@safe
@requires(where.pairs_to_thirteen, where.draws_singly)
def card_with_no_choice(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """Where cards are dealt singly, one that goes alone, or the last of its rank, is only ever in the way."""
    in_play = sum(table.is_in_play(make_card(rank(card), other)) for other in range(SUITS))
    return rules.can_go_alone(card) or in_play == 1


@hopeless
@requires(where.pairs_to_thirteen, where.is_a_pyramid)
def pyramid_that_blocks_itself(rules: Any, table: Table, unseen: Unseen) -> bool:
    """A pyramid is lost if it could not be cleared even with every card of the stock and the waste at hand."""
    left = 0  # the set of piles
    wanted = 0  # the tally of their cards that need a partner
    for pile in range(rules.piles):
        if table.face_down(pile):
            return False
        if table.has_cards(pile):
            left |= 1 << pile
            if rank(table.top(pile)) != KING:
                wanted += _one(rank(table.top(pile)))
    spare = 0  # for each rank, the tally of its partners outside the pyramid
    for own in range(KING):
        partners = sum(table.is_in_play(make_card(QUEEN - own, other)) for other in range(SUITS))
        spare += (partners - _count(wanted, QUEEN - own)) * _one(own)

    waiting = [(left, spare, wanted)]
    seen = {(left, spare)}
    while waiting:
        left, spare, wanted = waiting.pop()
        for pile in range(rules.piles - 1, -1, -1):  # take those for which there is no choice
            if _is_uncovered(left, pile):
                own = rank(table.top(pile))
                if own == KING or (_has_enough(spare, wanted, own) and _has_enough(spare, wanted, QUEEN - own)):
                    left ^= 1 << pile
        if not left:
            return False
        free = [pile for pile in range(rules.piles) if _is_uncovered(left, pile)]
        for pile in free:  # with a partner from outside
            own = rank(table.top(pile))
            rest = left ^ 1 << pile
            if _count(spare, own) and (rest, spare - _one(own)) not in seen:
                seen.add((rest, spare - _one(own)))
                waiting.append((rest, spare - _one(own), wanted - _one(own)))
        for pile in free:  # with one from the pyramid
            own = rank(table.top(pile))
            for other in free:
                rest = left ^ 1 << pile ^ 1 << other
                if rank(table.top(other)) == QUEEN - own and (rest, spare) not in seen:
                    seen.add((rest, spare))
                    waiting.append((rest, spare, wanted - _one(own) - _one(QUEEN - own)))
    return True


def _is_uncovered(left: int, pile: int) -> bool:
    return left >> pile & 1 == 1 and not left & PYRAMID_COVERS[pile]


def _has_enough(spare: int, wanted: int, own: int) -> bool:
    return _count(spare, own) >= _count(wanted, own)


# Aces Up and its relatives


@safe
@requires(where.discards_the_beaten)
def discard_after_the_last_deal(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """After the last deal, a discard is made at once.

    Nothing is covered again, so the card that beats this one can do all that it could.
    """
    return target == AWAY and table.stock == 0


@safe
@requires(where.discards_the_beaten, where.deals_on_every_pile)
def discard_of_the_lowest(rules: Any, table: Table, card: int, source: int, target: int) -> bool:
    """A card with no lower card of its suit left is discarded at once.

    Beating others is all that a card is good for, where every deal goes on every pile.
    """
    return target == AWAY and not any(table.is_in_play(make_card(lower, suit(card))) for lower in range(1, rank(card)))


@hopeless_start
@requires(where.discards_the_beaten, where.deals_on_every_pile)
def deal_that_stays(rules: Any, table: Table, unseen: Unseen) -> bool:
    """A game is lost if no card of some deal can ever go, unless that deal is four aces.

    Until one goes there is no gap, so cards can only be discarded, by that deal or later ones. The test takes any card
    that could ever be uncovered to be so whenever it is wanted.
    """
    stock = unseen.stock
    piles = rules.piles
    if len(stock) % piles:  # the last deal would miss some piles
        return False
    for first in range(0, len(stock), piles):
        gone = 0  # a bit for each place in the stock
        for end in range(first + piles, len(stock) + 1, piles):
            before = -1
            while gone != before:
                before = gone
                shown = [
                    at for at in range(first, end) if all(gone >> over & 1 for over in range(at + piles, end, piles))
                ]
                for at in shown:
                    if any((at - other) % piles and rules.beats(stock[other], stock[at]) for other in shown):
                        gone |= 1 << at
        all_stay = gone >> first & (1 << piles) - 1 == 0
        if all_stay and any(rank(card) != ACE for card in stock[first : first + piles]):
            return True
    return False
