"""The cards that a game is played with.

A card's face is what is printed on it, as a number from 0 to 51. Its code says which piece of card it is. With one
ordinary pack the two are equal. Otherwise several codes have one face, and nothing that a rule or a player is shown may
tell those copies apart.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from patience_gym.cards import CODES, NAMES, PACK
from patience_gym.rules.record import MAX_CODES, NONE, SECOND_PACK

ALL_SUITS = 0, 1, 2, 3


class Pack(NamedTuple):
    packs: int
    suits: tuple[int, ...]
    codes: np.ndarray  # of its cards, in order
    names: tuple[str, ...]  # of those
    faces: np.ndarray  # for each code; one that is no card, such as NONE, stands for itself
    first_copy: np.ndarray  # for each face, its lowest code
    next_copy: np.ndarray  # for each code, the next higher one with the same face, or NONE
    suit_bits: int  # for `face_of`

    @property
    def has_copies(self) -> bool:
        return len(set(self.names)) < len(self.names)

    def name_of(self, code: int) -> str:
        return NAMES[self.faces[code]]

    def number(self, names: Iterable[str]) -> list[int]:
        """Give each of these cards a code of its own. The pack must have enough of them."""
        free = self.first_copy.tolist()
        codes = []
        for name in names:
            codes.append(free[CODES[name]])
            free[CODES[name]] = int(self.next_copy[codes[-1]])
        return codes


@cache
def make_pack(packs: int = 1, suits: tuple[int, ...] = ALL_SUITS) -> Pack:
    """With fewer than four suits, each takes the place of its share of the others."""
    printed = [suits[suit * len(suits) // 4] for suit in ALL_SUITS]
    codes = np.array([SECOND_PACK * copy + card for copy in range(packs) for card in range(PACK)])
    faces = np.arange(MAX_CODES, dtype=np.uint8)
    first_copy = np.full(PACK, NONE, np.uint8)
    next_copy = np.full(MAX_CODES, NONE, np.uint8)
    for code in reversed(codes):
        face = code % SECOND_PACK - code % 4 + printed[code % 4]
        faces[code] = face
        next_copy[code] = first_copy[face]
        first_copy[face] = code
    names = tuple(NAMES[face] for face in faces[codes])
    suit_bits = sum(shown << 2 * suit for suit, shown in enumerate(printed))
    return Pack(packs, suits, codes, names, faces, first_copy, next_copy, suit_bits)
