"""Asking a game's class for its `Relations`, and for what its record must hold."""

from collections.abc import Iterable
from types import FunctionType
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit.mistakes import RulesError
from patience_gym.rules.base import Rules, members_of, pack_of, places_of, values_of
from patience_gym.rules.bytecode import attributes_read
from patience_gym.rules.kinds import DRAW, PLAY_STOCK, RUN_KINDS, list_actions
from patience_gym.rules.record import FEW_MOVES, MAX_PLACES
from patience_gym.rules.relations import Relations, lay_places

_CODES = np.arange(PACK + 1)  # the cards, and NONE


def reads_relations(definition: type[Rules]) -> bool:
    """Whether it has a kind of move that is played from its `Relations`. Only the plain moves of piles are not."""
    return any(kind.reads for kind in definition.moves)


def moves_runs(definition: type[Rules]) -> bool:
    """Whether it has a kind of move that names a pile, and takes from it the cards that fit."""
    return any(kind in RUN_KINDS for kind in definition.moves)


def goes_by_face(definition: type[Rules]) -> bool:
    """Whether it is written so that the copies of a card are one to its rules, its observations and its keys."""
    return pack_of(definition).has_copies or moves_runs(definition)


def turns_cards_down(definition: type[Rules]) -> bool:
    methods = [member for member in members_of(definition).values() if isinstance(member, FunctionType)]
    used = {use for method in methods for use in attributes_read(method.__code__)}
    return ("table", "deal_face_down") in used or ("table", "turn_over") in used


def hides_cards(definition: type[Rules]) -> bool:
    """Whether its record and its observations need room for face-down cards, a seen stock and passes."""
    if reads_relations(definition) or goes_by_face(definition):
        return True
    if definition.hides_cards is True or turns_cards_down(definition):
        return True
    places = lay_places(definition.piles, places_of(definition))
    return len(list_actions(definition.moves, places)) > FEW_MOVES


def relations_of(definition: type[Rules]) -> Relations:
    places = lay_places(definition.piles, places_of(definition))
    plays_stock = PLAY_STOCK in definition.moves
    if not hides_cards(definition):
        return places._replace(stock_face_up=plays_stock)

    game = definition()
    needed = {name for kind in definition.moves for name in kind.reads}
    pack = pack_of(definition)
    faces = sorted(set(pack.faces[pack.codes].tolist()))
    has_copies = pack.has_copies

    def cards_that(question: str, *others: int) -> int:
        if question not in needed:
            return 0
        asked = [card for card in faces if has_copies or card not in others]
        return _set_of(card for card in asked if _ask(game, question, card, *others))

    def for_each_card(question: str, for_none: int = 0) -> np.ndarray:
        return np.array([cards_that(question, other) if other in faces else 0 for other in range(PACK)] + [for_none])

    takes = for_each_card("can_stack")
    goes_on = _transposed(takes)
    carries = for_each_card("can_carry")
    follows = for_each_card("can_follow", cards_that("can_start_foundation"))
    partners = for_each_card("can_pair")
    higher_cards = -2 << _CODES
    pairs = (partners | _transposed(partners)) & higher_cards
    covers = np.zeros(MAX_PLACES, np.int64)
    covers[: definition.piles] = [_piles_covering(game, pile) for pile in range(definition.piles)]
    return places._replace(
        hides_cards=True,
        goes_by_face=goes_by_face(definition),
        faces=pack.faces,
        most_moved=definition.most_moved if "most_moved" in needed else 1,
        most_passes=max(1, *values_of(definition, "passes")) if DRAW in definition.moves else 1,
        covers=covers,
        has_covers=bool(covers.any()),
        stock_face_up=plays_stock or definition.stock_face_up,
        goes_on=goes_on,
        takes=takes,
        stacks_before=_counts_before(goes_on),
        carries=carries,
        run_ends=np.where(_as_matrix(carries).T, _CODES, _CODES[:, None]).astype(np.uint8, order="C"),
        has_runs=bool(carries.any()),
        fits_own_pile=bool((_closure(carries) & goes_on).any()),
        follows=follows,
        pairs=pairs,
        pairs_before=_counts_before(pairs),
        fill_gaps=cards_that("can_fill_gap"),
        go_to_foundations=int(np.bitwise_or.reduce(follows)),
        come_back=cards_that("can_take_back"),
        go_alone=cards_that("can_go_alone"),
    )


def _ask(game: Rules, name: str, *arguments: int) -> Any:
    method = getattr(game, name)
    line = f"{method.__code__.co_filename}, line {method.__code__.co_firstlineno}, in {name}"
    try:
        answer = method(*arguments)
    except Exception as error:
        raise RulesError(f"{line}: {type(error).__name__}: {error}") from None
    if name.startswith("can_") and not isinstance(answer, int | np.integer | np.bool_):
        raise RulesError(f"{line}: it must return True or False, not {answer!r:.60}")
    return answer


def _piles_covering(game: Rules, pile: int) -> int:
    answer = _ask(game, "covered_by", pile)
    piles: list[Any] = list(answer) if isinstance(answer, Iterable) else [None]
    if not all(isinstance(other, int) and other != pile and 0 <= other < game.piles for other in piles):
        raise RulesError(f"covered_by({pile}) must give a list of other piles, from 0 to {game.piles - 1}")
    return _set_of(piles)


def _set_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def _as_matrix(sets: np.ndarray) -> np.ndarray:
    """With a row for each set, and a column for each card."""
    return sets[:, None] >> _CODES & 1 == 1


def _transposed(sets: np.ndarray) -> np.ndarray:
    return _as_matrix(sets).T @ (1 << _CODES)


def _closure(sets: np.ndarray) -> np.ndarray:
    """For each card, those that any number of steps of this relation lead to."""
    reached = _as_matrix(sets)
    for _ in range(PACK.bit_length()):
        reached |= reached @ reached
    return reached @ (1 << _CODES)


def _counts_before(sets: np.ndarray) -> np.ndarray:
    counts = np.bitwise_count(sets).astype(np.int64)
    return counts.cumsum() - counts
