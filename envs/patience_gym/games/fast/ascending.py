"""Building up by one rank on ten piles, which the Up and Up games share.

Each function takes `needs`, which gives for every card the rank that it may be played on.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.rules.facts import CARD, HAS_ONE_CARD, OTHER, SAME_RANK, Fact, tabulate, write_tabulated
from patience_gym.rules.record import Record, piles_showing, rank

PILES = 10
OTHER_PILES = PILES - 1
NO_RANK = 14  # no card has it, nor does an empty pile

PILE_MOVES = np.array(
    [(source, target) for source in range(PILES) for target in range(PILES) if source != target], np.uint8
)


def ranks_needed(wrap: bool) -> np.ndarray:
    """The `needs` of a game, with an entry for NONE too. With `wrap`, an ace goes on a king."""
    under_an_ace = 12 if wrap else NO_RANK
    return np.array([*(rank(card) - 1 if rank(card) else under_an_ace for card in range(PACK)), NO_RANK], np.uint8)


@inlined
def pile_move(source: int, target: int) -> int:
    """The index of a move in PILE_MOVES."""
    return source * OTHER_PILES + target - (target > source)


@inlined
def ranks_on_top(record: Record) -> int:
    """The ranks of the top cards, as a set of bits. Hops never change it."""
    ranks = 0
    for pile in range(PILES):
        ranks |= 1 << rank(record.top[pile])
    return ranks


@inlined
def is_hop(record: Record, needs: np.ndarray, card: int) -> bool:
    """Whether moving this card would be a hop: it already lies on its predecessor."""
    return rank(record.under[card]) == needs[card]


@inlined
def can_progress_from(record: Record, needs: np.ndarray, pile: int, ranks: int) -> bool:
    """Whether the pile's top run can hop away, card by card, until its lowest card moves too."""
    card = record.top[pile]
    while ranks >> needs[card] & 1:
        if not is_hop(record, needs, card):
            return True
        card = record.under[card]
    return False


@inlined
def mark_pile_moves(record: Record, needs: np.ndarray, mask: np.ndarray) -> bool:
    """Mark the moves between piles, and return whether some sequence of hops leads to another move."""
    at_once = False
    for source in range(PILES):
        card = record.top[source]
        targets = piles_showing(record, needs[card], PILES)
        at_once |= (targets != 0) & (not is_hop(record, needs, card))
        bits.write_flags(closing_up(targets, source), mask, source * OTHER_PILES, OTHER_PILES)
    return at_once or can_progress(record, needs)


@inlined
def closing_up(piles: int, source: int) -> int:
    """Renumber a set of piles as PILE_MOVES does, which has no move from `source` to itself."""
    before = (1 << source) - 1
    return piles & before | piles >> 1 & ~before


@compiled
def can_progress(record: Record, needs: np.ndarray) -> bool:
    ranks = ranks_on_top(record)
    found = False
    for pile in range(PILES):
        found = found or can_progress_from(record, needs, pile, ranks)
    return found


def _facts(wrap: bool) -> dict[str, Fact]:
    needed = ranks_needed(wrap)[CARD] == OTHER // 4
    return {
        "has one card": HAS_ONE_CARD,
        "its top card lies on its predecessor": Fact(top_to_second=needed),
        "its top card lies on a lower rank": Fact(top_to_second=OTHER // 4 < CARD // 4),
        "another pile shows its top card's rank": Fact(top_to_another_top=SAME_RANK),
        "some pile shows the rank that its top card needs": Fact(top_to_another_top=needed),
        "some pile shows its second card's rank": Fact(top_to_second=SAME_RANK, second_to_another_top=SAME_RANK),
    }


PILE_FACTS = tuple(_facts(False))
_SETS = tabulate(_facts(False))
_WRAPPING_SETS = tabulate(_facts(True))


@inlined
def write_facts(record: Record, needs: np.ndarray, pile: int, out: np.ndarray) -> None:
    write_tabulated(_SETS if needs[0] == NO_RANK else _WRAPPING_SETS, record, PILES, pile, out)
