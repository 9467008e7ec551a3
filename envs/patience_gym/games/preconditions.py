"""What the package's dominances take for granted, as far as it can be read off a class.

Each docstring completes "It assumes that". A rule that looks at the table, such as `can_move`, cannot be read in
this way, so the solver tests what follows from it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.rules import (
    ACE,
    BUILD,
    DEAL,
    DISCARD,
    DRAW,
    KING,
    PAIR,
    REMOVE,
    RESIGN,
    SHIFT,
    SHIFT_MANY,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    Rules,
    RulesError,
    high_rank,
    rank,
    suit,
)
from patience_gym.rules.base import values_of
from patience_gym.rules.inheritance import overrides
from patience_gym.rules.kinds import Kind
from patience_gym.rules.relations import Relations

PYRAMID_COVERS = tuple(  # for each pile of seven rows, the two that cover it
    3 << (pile + row + 1) if row < 6 else 0
    for row in range(7)
    for pile in range(row * (row + 1) // 2, (row + 1) * (row + 2) // 2)
)


def _cards_that(test: Callable[[int], bool]) -> int:
    """As a set of bits."""
    return sum(1 << card for card in range(PACK) if test(card))


def _for_each_card(test: Callable[[int, int], bool]) -> np.ndarray:
    """For each `other`, the cards that pass `test(card, other)`. `Relations` has its arrays in this form."""
    return np.array([sum(1 << card for card in range(PACK) if test(card, other)) for other in range(PACK)])


def _is_within(relation: np.ndarray, test: Callable[[int, int], bool]) -> bool:
    return not (relation[:PACK] & ~_for_each_card(test)).any()


def _has_only(game: type[Rules], *kinds: Kind) -> bool:
    return set(game.moves) <= {*kinds, RESIGN}


def _only_kings(cards: int) -> bool:
    return not cards & _cards_that(lambda card: rank(card) != KING)


# Building games


def builds(game: type[Rules], relations: Relations) -> bool:
    """all cards go up in suit from the aces, the piles are built down by one rank, and nothing is dealt onto them"""
    up_in_suit = _for_each_card(lambda card, top: suit(card) == suit(top) and rank(card) == rank(top) + 1)
    aces = _cards_that(lambda card: rank(card) == ACE)
    return (
        _has_only(game, TO_FOUNDATION, TO_PILE, TO_GAP, TO_CELL, DRAW)
        and game.foundations == 4
        and game.perfect_score == PACK
        and np.array_equal(relations.follows, [*up_in_suit, aces])
        and _is_within(relations.takes, lambda card, onto: rank(card) + 1 == rank(onto))
    )


def moves_only_runs(game: type[Rules], relations: Relations) -> bool:
    """cards move together only if each fits the one below it"""
    return not (relations.carries & ~relations.takes).any()


def takes_nothing_back(game: type[Rules], relations: Relations) -> bool:
    """nothing comes back from a foundation"""
    return not relations.come_back


def has_no_cells(game: type[Rules], relations: Relations) -> bool:
    """there are no cells"""
    return TO_CELL not in game.moves


def moves_runs_freely(game: type[Rules], relations: Relations) -> bool:
    """runs of any length move, only kings fill gaps, and two cards that can take one card can take all the same ones"""
    takes = relations.takes
    share_a_card = (takes[:, None] & takes) != 0
    take_the_same = takes[:, None] == takes
    return (
        not overrides(game, "longest_run")
        and np.array_equal(relations.carries, takes)
        and _only_kings(relations.fill_gaps)
        and bool(take_the_same[share_a_card].all())
    )


def draws(game: type[Rules], relations: Relations) -> bool:
    """the stock is dealt to a waste"""
    return DRAW in game.moves


# Clearing games


def has_one_foundation(game: type[Rules], relations: Relations) -> bool:
    """cards leave the piles only for one foundation"""
    return _has_only(game, TO_FOUNDATION, BUILD, DEAL) and relations.places == relations.first_foundation + 1


def follows_neighbours(game: type[Rules], relations: Relations) -> bool:
    """a card goes only on the next rank up or down"""
    return _is_within(relations.follows, lambda card, top: abs(rank(card) - rank(top)) in (1, KING))


def follows_neighbours_in_line(game: type[Rules], relations: Relations) -> bool:
    """a card goes only on the next rank up or down, and an ace and a king are not neighbours"""
    return _is_within(relations.follows, lambda card, top: abs(rank(card) - rank(top)) == 1)


def pairs_to_thirteen(game: type[Rules], relations: Relations) -> bool:
    """cards go only in pairs that add up to 13, or alone if they are kings"""
    return (
        _has_only(game, PAIR, REMOVE, DRAW)
        and _is_within(relations.pairs, lambda card, other: (rank(card) + 1) + (rank(other) + 1) == 13)
        and _only_kings(relations.go_alone)
    )


def draws_singly(game: type[Rules], relations: Relations) -> bool:
    """the stock is dealt one card at a time"""
    return set(values_of(game, "cards_drawn")) == {1}


def is_a_pyramid(game: type[Rules], relations: Relations) -> bool:
    """the piles lie in a pyramid of seven rows"""
    return tuple(relations.covers[: game.piles]) == PYRAMID_COVERS


# Aces Up and its relatives


def discards_the_beaten(game: Any, relations: Relations) -> bool:
    """all but the aces are to be discarded, and a card `beats` the lower ones of its suit, with aces high"""
    if not hasattr(game, "beats") or game.perfect_score != PACK - 4:
        return False
    higher = _for_each_card(lambda card, other: suit(card) == suit(other) and high_rank(card) > high_rank(other))
    try:
        return np.array_equal(_for_each_card(game().beats), higher)
    except RulesError:  # it depends on an option
        return False


def deals_on_every_pile(game: type[Rules], relations: Relations) -> bool:
    """every deal goes on every pile, and there is no reserve"""
    return _has_only(game, DISCARD, SHIFT, SHIFT_MANY, DEAL) and not overrides(game, "deal")
