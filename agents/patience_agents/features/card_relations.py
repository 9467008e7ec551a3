"""What the generic features know of a game: how its cards and its places are related."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from patience_gym import Game
from patience_gym.lowlevel import PACK, rank, suit
from patience_gym.rules import is_red

KINDS = 13  # of relation between two cards, at most
FAR = 13  # the distance from a foundation of a card that cannot reach it

# The values of `rules.GROUPS`. Those between a pile and the waste are the places that hold one card.
PILE_GROUP = 0
WASTE_GROUP = 3
FOUNDATION_GROUP = 4


class Relations(NamedTuple):
    """A set of cards or of places is an integer with a bit for each."""

    kinds: np.ndarray  # for each pair of cards, the kind of their relation, or -1
    related: np.ndarray  # for each card, the cards that have some relation to it
    carries: np.ndarray  # for each card, the cards that move with it if they lie on it
    fits: np.ndarray  # for each card, the cards that it can be stacked on
    takes: np.ndarray  # for each card, the cards that can be stacked on it
    follows: np.ndarray  # for each card, the cards that can follow it on a foundation
    before: np.ndarray  # for each card, the cards that must reach a foundation before it
    distances: np.ndarray  # from each top card of a foundation to each card, in moves
    fill_gaps: int  # the cards that can go to an empty pile
    groups: np.ndarray  # for each place, its group
    covers: np.ndarray  # for each place, the places that cover it, directly or not
    cards_drawn: int
    passes: int  # through the stock; 0 is no limit
    closed_cells: int  # the cells that the game's options take away
    reads_unseen: bool  # whether a card that has not been seen has rows of its own
    reads_pile: bool  # whether a card has a row for the number of its pile
    reads_suit: bool  # whether a card has a row for its suit


def relations_of(game: Game, rule_options: Mapping[str, Any]) -> Relations:
    """The relations of a game with these options."""
    rules = game.rules
    declared = rules.RELATIONS

    follows = as_matrix(declared.follows)
    distances = np.full(follows.shape, FAR, np.uint8)
    reached = follows
    for moves in range(1, FAR):
        distances[reached & (distances == FAR)] = moves
        reached = reached @ follows
    leads_to = distances < FAR

    covers = as_matrix(declared.covers)
    for _ in range(len(covers).bit_length()):
        covers |= covers @ covers

    def option(name: str, group: str, usual: int) -> int:
        if group not in rules.EXTRA_PLACES:
            return usual
        return int(rule_options.get(name, getattr(game.definition, name)))

    # Where only the stock is unseen, it is often most of the pack, and rows for its cards would take most of the time.
    # Where more is hidden, stored weights have never had rows for a pile's number or for a suit.
    hides_cards = rules.HIDES_CARDS
    kinds = _kinds(declared, rules.SUITS)
    return Relations(
        kinds=kinds,
        related=as_sets(kinds >= 0),
        carries=declared.carries,
        fits=declared.goes_on,
        takes=declared.takes,
        follows=declared.follows,
        before=as_sets((leads_to.T & ~leads_to)[:, :PACK]),
        distances=distances,
        fill_gaps=int(declared.fill_gaps),
        groups=rules.GROUPS,
        covers=as_sets(covers),
        cards_drawn=option("cards_drawn", "waste", 1),
        passes=option("passes", "waste", 1),
        closed_cells=rules.EXTRA_PLACES.count("cell") - option("cells", "cell", 0),
        reads_unseen=hides_cards,
        reads_pile=not hides_cards and not rules.ALIKE_PILES,
        reads_suit=not hides_cards and rules.SUITS == "distinct",
    )


def as_matrix(sets: np.ndarray) -> np.ndarray:
    """A square matrix of bools, with a row for each set."""
    return sets[:, None] >> np.arange(len(sets)) & 1 > 0


def as_sets(matrix: np.ndarray) -> np.ndarray:
    """A set for each row of bools."""
    return matrix @ (1 << np.arange(matrix.shape[-1]))


def _kinds(declared: Any, suits: str) -> np.ndarray:
    """Number the different ways in which two cards can meet: by stacking, by following or by pairing."""
    takes = as_matrix(declared.takes)[:PACK, :PACK]
    follows = as_matrix(declared.follows)[:PACK, :PACK]
    pairs = as_matrix(declared.pairs)[:PACK, :PACK]
    pairs = pairs | pairs.T
    ways = [takes, takes.T, follows, follows.T, pairs]
    if not np.any(ways):
        return usual_kinds(suits)

    # Two cards of one rank are rivals if they meet some third card in the same way.
    ranks = np.arange(PACK) // 4
    steps = (ranks - ranks[:, None]) % 13
    rivals = np.any([way @ way.T for way in ways], axis=0) & (steps == 0)
    np.fill_diagonal(rivals, False)

    # The lowest bit of a code tells a lower rank from a higher one, where the ways alone might not.
    codes = 2 * as_sets(np.stack([*ways, rivals], axis=-1))
    codes += (codes > 0) & ~pairs & (steps > 6)
    kinds = np.unique(codes, return_inverse=True)[1].reshape(PACK, PACK) - 1
    return np.minimum(kinds, KINDS - 1).astype(np.int8)


def usual_kinds(suits: str) -> np.ndarray:
    """The kinds for a class that relates no cards: the same or a neighbouring rank, and the same suit.

    Suits are told apart only as far as the game's `suits` says that they differ.
    """
    return np.array([[_usual_kind(card, other, suits) for other in range(PACK)] for card in range(PACK)], np.int8)


def _usual_kind(card: int, other: int, suits: str) -> int:
    if card == other:
        return -1
    step = (rank(other) - rank(card) + 1) % 13  # 0, 1 and 2 are the rank below, the same rank and the rank above
    if suit(card) != suit(other) or suits in ("ignored", "colours"):
        return 3 * suit_likeness(card, other, suits) + step if step <= 2 else -1
    if rank(other) == 0:
        return 9  # an ace may be high or low, so it is a kind of its own
    if step <= 2:
        return step
    return 10 if rank(other) > rank(card) else 11


def suit_likeness(card: int, other: int, suits: str) -> int:
    """0 if the suits match as far as the game can tell, 1 if they do not, and 2 if only the colours match."""
    if suits == "ignored" or suit(card) == suit(other):
        return 0
    if suits == "alike" or is_red(card) != is_red(other):
        return 1
    return 0 if suits == "colours" else 2
