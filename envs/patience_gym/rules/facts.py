"""What the default observation says of each pile: what a player takes in at a glance, and a network learns slowly.

A fact is data, so that all six of a pile's can be worked out at once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.rules.record import NONE, Record, face_of, goes_by_face

CODES = np.arange(NONE + 1)
CARD = CODES[:, None]
OTHER = CODES  # a relation is a matrix with a row for each card and a column for each other
BOTH = (CARD != NONE) & (OTHER != NONE)
NEVER = np.zeros_like(BOTH)
SAME_SUIT = BOTH & (CARD % 4 == OTHER % 4)
RANK_ABOVE, SAME_RANK, RANK_BELOW = (BOTH & (step == (OTHER // 4 - CARD // 4) % 13) for step in (1, 0, 12))
_ROW = 8  # six facts, padded to the size of a cache line


class Fact(NamedTuple):
    """It is true of a pile if any of these relations holds."""

    top_to_second: np.ndarray = NEVER
    top_to_another_top: np.ndarray = NEVER
    second_to_another_top: np.ndarray = NEVER


IS_EMPTY = Fact((CARD == NONE) & (OTHER == NONE))
HAS_ONE_CARD = Fact((CARD != NONE) & (OTHER == NONE))


def tabulate(facts: dict[str, Fact]) -> np.ndarray:
    """For each of a fact's relations, each card and each fact: the set of related cards."""
    sets = np.zeros((len(Fact._fields), len(CODES), _ROW), np.int64)
    sets[..., : len(facts)] = np.moveaxis(np.array(list(facts.values())) @ (1 << CODES), 0, -1)
    return sets.ravel()


@inlined
def write_tabulated(sets: np.ndarray, record: Record, places: int, pile: int, out: np.ndarray) -> None:
    card = np.int64(record.top[pile])
    second = np.int64(record.under[record.top[pile]])
    tops = 0
    for place in range(places):
        tops |= 1 << record.top[place]
    _look_up(sets, card, second, tops ^ 1 << card, out)


@inlined
def _write_by_face(suit_bits: int, record: Record, places: int, pile: int, out: np.ndarray) -> None:
    other_tops = 0
    for place in range(places):
        other_tops |= (place != pile) << _face_or_none(record, suit_bits, record.top[place])
    card = _face_or_none(record, suit_bits, record.top[pile])
    second = _face_or_none(record, suit_bits, record.under[record.top[pile]])
    _look_up(USUAL_SETS, card, second, other_tops, out)


@inlined
def _face_or_none(record: Record, suit_bits: int, code: int) -> int:
    return min(face_of(record, suit_bits, code), NONE)


@inlined
def _look_up(sets: np.ndarray, card: Any, second: Any, other_tops: Any, out: np.ndarray) -> None:
    starts = card * _ROW, (card + NONE + 1) * _ROW, (second + 2 * (NONE + 1)) * _ROW
    bits.flag_overlaps(sets, starts, (1 << second, other_tops, other_tops), out)


_USUAL = {
    "is empty": IS_EMPTY,
    "has one card": HAS_ONE_CARD,
    "its top card lies on a neighbouring rank": Fact(top_to_second=RANK_ABOVE | RANK_BELOW),
    "another place shows its top card's suit": Fact(top_to_another_top=SAME_SUIT),
    "some place shows the rank above its top card's": Fact(top_to_another_top=RANK_ABOVE),
    "some place shows the rank below (ranks wrap round)": Fact(top_to_another_top=RANK_BELOW),
}
PILE_FACTS = tuple(_USUAL)
USUAL_SETS = tabulate(_USUAL)


@cache
def usual_facts(places: int, suit_bits: int) -> Callable[..., None]:
    """`write_pile_facts`, for a game that has no facts of its own."""

    def write_pile_facts(record: Record, pile: int, out: np.ndarray) -> None:
        if goes_by_face(record):
            _write_by_face(suit_bits, record, places, pile, out)
        else:
            write_tabulated(USUAL_SETS, record, places, pile, out)

    write_pile_facts.__qualname__ = f"usual_facts_{places}_{suit_bits}"
    return inlined(write_pile_facts)
