"""How the cards and places of a game on the extended table are related, as its class says."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from patience_agents.search.relations import KINDS, usual_kind
from patience_gym import Game
from patience_gym.lowlevel import MAX_PLACES, PACK

FAR = 13
PILE_GROUP, WASTE_GROUP, FOUNDATION_GROUP = 0, 3, 4


class Relations(NamedTuple):
    kinds: np.ndarray  # of the relation of each card to each other, or -1
    related: np.ndarray  # for each card, the set of those that have one
    carries: np.ndarray
    distances: np.ndarray  # from each top of a foundation to each card, in moves
    before: np.ndarray  # for each card, those that must go to a foundation first
    fits: np.ndarray  # and those that it can be stacked on
    takes: np.ndarray  # and that can be stacked on it
    follows: np.ndarray  # and that can follow it on a foundation
    fill_gaps: int
    groups: np.ndarray
    over: np.ndarray  # for each place, those that cover it, however far down
    cards_drawn: int
    passes: int
    cells: int  # that the options take away
    first_detail: int = 0  # the row where details start, if the layer has them


def relations_of(game: Game, rule_options: Mapping[str, Any]) -> Relations:
    rules, codes = game.rules, np.arange(PACK + 1)
    own = rules.RELATIONS
    takes, follows, pairs = (sets[:, None] >> codes & 1 > 0 for sets in (own.takes, own.follows, own.pairs))
    kinds = _kinds(takes[:PACK, :PACK], follows[:PACK, :PACK], (pairs | pairs.T)[:PACK, :PACK], rules.SUITS)
    distances, reached = np.full((PACK + 1, PACK + 1), FAR, np.uint8), follows
    for moves in range(1, FAR):
        distances[reached & (distances == FAR)], reached = moves, reached @ follows
    leads_to, over = distances < FAR, own.covers[:, None] >> np.arange(MAX_PLACES) & 1 > 0
    for _ in range(5):
        over = over | over @ over
    drawn, passes, cells = (
        rule_options.get(name, getattr(game.definition, name)) if group in rules.EXTRA_PLACES else usual
        for name, group, usual in (("cards_drawn", "waste", 1), ("passes", "waste", 1), ("cells", "cell", 0))
    )
    return Relations(
        kinds,
        (kinds >= 0) @ (1 << codes[:PACK]),
        own.carries,
        distances,
        (leads_to.T & ~leads_to)[:, :PACK] @ (1 << codes[:PACK]),
        own.goes_on,
        own.takes,
        own.follows,
        int(own.fill_gaps),
        rules.GROUPS,
        over @ (1 << np.arange(MAX_PLACES)),
        int(drawn),
        int(passes),
        rules.EXTRA_PLACES.count("cell") - int(cells),
    )


def _kinds(takes: np.ndarray, follows: np.ndarray, pairs: np.ndarray, suits: str) -> np.ndarray:
    """One for each way in which two cards can meet. Cards of a rank are rivals if they meet some card in one way."""
    if not (takes.any() or follows.any() or pairs.any()):
        return np.array([[usual_kind(card, other, suits) for other in range(PACK)] for card in range(PACK)], np.int8)
    ways, ranks = [takes, takes.T, follows, follows.T, pairs], np.arange(PACK) // 4
    rivals = np.any([way @ way.T for way in ways], axis=0) & (ranks[:, None] == ranks) & ~np.eye(PACK, dtype=np.bool_)
    codes = np.stack([*ways, rivals], axis=-1) @ (2 << np.arange(6))
    codes += (codes > 0) & ~pairs & ((ranks - ranks[:, None]) % 13 > 6)
    return np.minimum(np.unique(codes, return_inverse=True)[1].reshape(PACK, PACK) - 1, KINDS - 1).astype(np.int8)
