"""The constants of `CompiledRules`, which follow from a game's moves and symmetries. `protocol.py` describes each."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.rules.base import Rules, options_of, pack_of, places_of
from patience_gym.rules.bookkeeping import record_type_of
from patience_gym.rules.inheritance import claimed, rule_sheet
from patience_gym.rules.kinds import DEAL, RESIGN, list_actions
from patience_gym.rules.pack import make_pack
from patience_gym.rules.record import MAX_CODES, NONE, rank
from patience_gym.rules.relations import GROUPS, Relations
from patience_gym.rules.words import CLUBS, DIAMONDS, HEARTS, SPADES, is_red

RENAMINGS = 32  # of the suits, with which a claim about them is tested

# For each claim about the suits, the groups of suits that can be exchanged.
_ALIKE_SUITS = {
    "distinct": [],
    "colours": [[CLUBS, SPADES], [DIAMONDS, HEARTS]],
    "alike": [[CLUBS, DIAMONDS, HEARTS, SPADES]],
    "ignored": [[CLUBS, DIAMONDS, HEARTS, SPADES]],
}


def constants(definition: type[Rules], relations: Relations) -> dict[str, Any]:
    actions = list_actions(definition.moves, relations)
    kinds = [action.kind for action in actions]
    options = options_of(definition)
    layout = record_type_of(definition, relations)
    pack = pack_of(definition)
    groups = ["pile"] * definition.piles + list(places_of(definition))
    piles_alike = claimed(definition, "piles_alike")
    first_alike = [groups.index(group) for group in groups] if piles_alike else range(len(groups))
    suits = claimed(definition, "suits")
    classes = [_class_of(card, suits) + 1 for card in range(PACK)]
    return {
        "PLACES": relations.places,
        "TABLEAU": relations.first_foundation,
        "EXTRA_PLACES": places_of(definition),
        "ACTIONS": tuple(actions),
        "MOVES": tuple(action.name for action in actions),
        "SOURCES": _small_numbers(action.source for action in actions),
        "TARGETS": _small_numbers(action.target for action in actions),
        "CARDS": _small_numbers(action.cards[0] if action.cards else None for action in actions),
        "END": len(actions) - 1,
        "RESIGN": kinds.index(RESIGN) if RESIGN in kinds else -1,
        "OPTIONS": options,
        "PACK": pack,
        "FACES": pack.faces,
        "FIRST_COPY": pack.first_copy,
        "NEXT_COPY": pack.next_copy,
        "CODE_COUNT": int(pack.codes[-1]) + 1,
        "COMPACT_SCALE": 64 * pack.packs,
        "RECORD": layout,
        "NO_MOVE": np.iinfo(layout["last_move"]).max,
        "RULE_SHEET": rule_sheet(definition),
        "SUITS": suits,
        "SUITS_MATTER": suits != "ignored",
        "CARD_CLASS": np.array(classes, np.uint8),
        "CLASS_BITS": (classes[-1] + 1).bit_length(),
        "SUIT_RENAMINGS": _suit_renamings(suits, pack.packs, pack.suits),
        "ALIKE_PILES": definition.piles if piles_alike else 0,
        "FIRST_ALIKE": np.array(first_alike, np.uint8),
        "DEALS_IN_ORDER": DEAL in kinds,
        "GROUPS": np.array([GROUPS.index(group) for group in groups], np.uint8),
        "WASTE": groups.index("waste") if "waste" in groups else -1,
        "RELATIONS": relations,
        "HIDES_CARDS": relations.hides_cards,
        "STOCK_FACE_UP": relations.stock_face_up,
        "COVERS": relations.covers,
        "HAS_COVERS": relations.has_covers,
        "MOST_PASSES": relations.most_passes,
        "SHOWN_DEPTH": 1 if any(action.cards for action in actions) else 3,
    }


def _small_numbers(numbers: Iterable[int | None]) -> np.ndarray:
    return np.array([-1 if number is None else number for number in numbers], np.int8)


def _class_of(card: int, suits: str) -> int:
    """The rules cannot tell two cards of one class apart."""
    if suits == "ignored":
        return rank(card)
    if suits == "colours":
        return 2 * rank(card) + is_red(card)
    return card


@cache
def _suit_renamings(suits: str, packs: int, pack_suits: tuple[int, ...]) -> np.ndarray:
    """Suits that are alike are exchanged in all ranks together, and those that are ignored rank by rank."""
    rng = np.random.default_rng(0)
    orders = np.tile(np.arange(4), (RENAMINGS, 1 if suits == "alike" else 13, 1))
    for alike in _ALIKE_SUITS[suits]:
        group = [suit for suit in alike if suit in pack_suits]
        orders[..., group] = rng.permuted(orders[..., group], axis=-1)
    new_faces = (4 * np.arange(13)[:, None] + orders).reshape(RENAMINGS, PACK)

    # The copies of a card are renamed in their order.
    pack = make_pack(packs, pack_suits)
    names = np.tile(np.arange(MAX_CODES, dtype=np.uint8), (RENAMINGS, 1))
    codes = pack.first_copy
    while (codes != NONE).any():
        names[:, codes[codes != NONE]] = codes[new_faces[:, codes != NONE]]
        codes = pack.next_copy[codes]
    return names
