"""The constants of `CompiledRules` that follow from a game's moves and symmetries."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.options import Option
from patience_gym.rules.kinds import DEAL, RESIGN, Action
from patience_gym.rules.record import FEW_MOVES, OUT_OF_PLAY, rank, record_type
from patience_gym.rules.relations import GROUPS, Relations
from patience_gym.rules.words import is_red

RENAMINGS = 32


def constants(
    piles: int,
    extra_places: tuple[str, ...],
    actions: Sequence[Action],
    options: Sequence[Option],
    piles_alike: bool,
    suits: str,
    relations: Relations,
) -> dict[str, Any]:
    kinds = [move.kind for move in actions]
    extended, groups = relations.hides_cards, ["pile"] * piles + list(extra_places)
    classes = {"ignored": rank, "colours": lambda card: 2 * rank(card) + is_red(card)}.get(suits, int)
    return {
        "PLACES": piles + len(extra_places),
        "TABLEAU": relations.first_foundation,
        "EXTRA_PLACES": extra_places,
        "ACTIONS": tuple(actions),
        "MOVES": tuple(move.name for move in actions),
        "SOURCES": np.array([-1 if move.source is None else move.source for move in actions], np.int8),
        "TARGETS": np.array([-1 if move.target is None else move.target for move in actions], np.int8),
        "END": len(actions) - 1,
        "OPTIONS": tuple(options),
        "RECORD": record_type(piles + len(extra_places), len(options), extended),
        "SUITS": suits,
        "CARD_CLASS": np.array([classes(card) + 1 for card in range(PACK)], np.uint8),
        "CLASS_BITS": (classes(PACK - 1) + 2).bit_length(),
        "SUIT_RENAMINGS": _suit_renamings(suits),
        "ALIKE_PILES": piles * piles_alike,
        "DEALS_IN_ORDER": DEAL in kinds,
        "HIDES_CARDS": extended,
        "NO_MOVE": np.iinfo(np.uint16).max if extended else FEW_MOVES,
        "RELATIONS": relations,
        "GROUPS": np.array([GROUPS.index(group) for group in groups], np.uint8),
        "FIRST_ALIKE": np.array([groups.index(one) if piles_alike else at for at, one in enumerate(groups)], np.uint8),
        "COVERS": relations.covers,
        "HAS_COVERS": relations.has_covers,
        "WASTE": groups.index("waste") if "waste" in groups else -1,
        "RESIGN": kinds.index(RESIGN) if RESIGN in kinds else -1,
        "MOST_PASSES": relations.most_passes,
        "CARDS": np.array([move.cards[0] if move.cards else -1 for move in actions], np.int8),
        "SHOWN_DEPTH": 1 if any(move.cards for move in actions) else 3,
    }


@cache
def _suit_renamings(suits: str) -> np.ndarray:
    """Suits that are alike are exchanged in all ranks together, and those that are ignored rank by rank."""
    groups = {"distinct": [], "colours": [[0, 3], [1, 2]]}.get(suits, [[0, 1, 2, 3]])
    rng, orders = np.random.default_rng(0), np.tile(np.arange(4), (RENAMINGS, 1 if suits == "alike" else 13, 1))
    for group in groups:
        orders[..., group] = rng.permuted(orders[..., group], axis=-1)
    names = np.tile(np.arange(OUT_OF_PLAY + 1, dtype=np.uint8), (RENAMINGS, 1))
    names[:, :PACK] = (4 * np.arange(13)[:, None] + orders).reshape(RENAMINGS, PACK)
    return names
