"""A game's places, which card can ever go on which, and which pile covers which.

A class is asked once, and the answers are kept as sets of bits.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from patience_gym.cards import PACK
from patience_gym.rules.pack import make_pack
from patience_gym.rules.record import MAX_PLACES

GROUPS = "pile", "reserve", "cell", "waste", "foundation"  # in the order of their places
_NO_CARDS = np.zeros(PACK + 1, np.int64)
_NO_RUNS = np.zeros((1, 1), np.uint8)


class Relations(NamedTuple):
    """Each array of cards has a last entry for NONE."""

    piles: int
    first_cell: int
    first_stack: int  # the first place after the piles that holds more than one card
    first_foundation: int
    places: int
    covers: np.ndarray = np.zeros(MAX_PLACES, np.int64)  # for each pile, those that cover it
    has_covers: bool = False
    stock_face_up: bool = False
    goes_on: np.ndarray = _NO_CARDS  # for each card, those that it can be stacked on
    takes: np.ndarray = _NO_CARDS  # and those that can be stacked on it
    stacks_before: np.ndarray = _NO_CARDS  # how many actions stack a lower card
    carries: np.ndarray = _NO_CARDS  # for each card, those that move with it if they lie on it
    run_ends: np.ndarray = _NO_RUNS  # for a card and the one under it: the latter if they are a run, else the former
    has_runs: bool = False
    fits_own_pile: bool = False  # whether a card can ever fit the top of the run that lies on it
    follows: np.ndarray = _NO_CARDS  # for the top of a foundation, those that can go there
    pairs: np.ndarray = _NO_CARDS  # for each card, the higher ones that it is removed with
    pairs_before: np.ndarray = _NO_CARDS  # how many actions pair a lower card
    fill_gaps: int = 0
    go_to_foundations: int = 0
    come_back: int = 0  # from a foundation
    go_alone: int = 0
    most_passes: int = 1  # that are counted
    hides_cards: bool = False
    goes_by_face: bool = False
    faces: np.ndarray = make_pack().faces  # of each code
    most_moved: int = 1


def lay_places(piles: int, extras: Sequence[str]) -> Relations:
    """The places alone, with no relations among cards. `extras` has the group of each place after the piles."""
    sizes = [extras.count(group) for group in GROUPS[1:]]
    _, first_cell, first_stack, first_foundation, places = accumulate(sizes, initial=piles)
    return Relations(piles, first_cell, first_stack, first_foundation, places)
