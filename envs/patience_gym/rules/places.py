"""A game's places, and the relations among its cards, as its class gives them."""

from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit.mistakes import RulesError
from patience_gym.rules.base import Rules, members_of, places_of, values_of
from patience_gym.rules.kinds import PLAY_STOCK, list_actions
from patience_gym.rules.record import FEW_MOVES, MAX_PLACES
from patience_gym.rules.relations import Relations, lay_places
from patience_gym.rules.usage import attributes_read


def names_cards(definition: type[Rules]) -> bool:
    return any(kind.names_cards for kind in definition.moves)


def hides_cards(definition: type[Rules]) -> bool:
    """Whether its record and its observations need room for face-down cards, a seen stock and passes."""
    if names_cards(definition) or definition.hides_cards is True or turns_cards_down(definition):
        return True
    return len(list_actions(definition.moves, lay_places(definition.piles, places_of(definition)))) > FEW_MOVES


def turns_cards_down(definition: type[Rules]) -> bool:
    methods = [member for member in members_of(definition).values() if isinstance(member, FunctionType)]
    asked = {asking for method in methods for asking in attributes_read(method.__code__)}
    return ("table", "deal_face_down") in asked or ("table", "turn_over") in asked


def relations_of(definition: type[Rules]) -> Relations:
    relations = lay_places(definition.piles, places_of(definition))
    relations = relations._replace(stock_face_up=PLAY_STOCK in definition.moves)
    if not hides_cards(definition):
        return relations
    game, asked, cards = definition(), {name for kind in definition.moves for name in kind.reads}, range(PACK)

    def which(name: str, arguments: Callable[[int], tuple[int, ...]] = lambda card: (card,)) -> int:
        return _set_of(card for card in cards if name in asked and _ask(game, name, *arguments(card)))

    def for_each(name: str, last: int = 0) -> np.ndarray:
        return np.array([*(which(name, lambda card, onto=onto: (card, onto)) & ~(1 << onto) for onto in cards), last])  # type: ignore[misc]

    takes, follows = for_each("can_stack"), for_each("can_follow", which("can_start_foundation"))
    carries, pairs, goes_on = for_each("can_carry"), for_each("can_pair"), _transposed(takes)
    codes = np.arange(PACK + 1)
    pairs = (pairs | _transposed(pairs)) & -2 << codes
    covers = np.zeros(MAX_PLACES, np.int64)
    covers[: definition.piles] = [_set_of(_covering(game, pile)) for pile in range(definition.piles)]
    return relations._replace(
        hides_cards=True,
        most_passes=max(1, *values_of(definition, "passes")) if "passes" in asked else 1,
        covers=covers,
        has_covers=bool(covers.any()),
        stock_face_up=relations.stock_face_up or definition.stock_face_up,
        goes_on=goes_on,
        takes=takes,
        stacks_before=_counts_before(goes_on),
        carries=carries,
        run_ends=np.where(carries >> codes[:, None] & 1, codes, codes[:, None]).astype(np.uint8),
        has_runs=bool(carries.any()),
        fits_own_pile=bool((_closure(carries) & goes_on).any()),
        follows=follows,
        pairs=pairs,
        pairs_before=_counts_before(pairs),
        fill_gaps=which("can_fill_gap"),
        go_to_foundations=int(np.bitwise_or.reduce(follows)),
        come_back=which("can_take_back"),
        go_alone=which("can_go_alone"),
    )


def _ask(game: Rules, name: str, *arguments: int) -> Any:
    code = getattr(game, name).__code__
    place = f"{code.co_filename}, line {code.co_firstlineno}, in {name}"
    try:
        answer = getattr(game, name)(*arguments)
    except Exception as error:
        raise RulesError(f"{place}: {type(error).__name__}: {error}") from None
    if name.startswith("can_") and not isinstance(answer, int | np.integer | np.bool_):
        raise RulesError(f"{place}: it must return True or False, not {answer!r:.60}")
    return answer


def _covering(game: Rules, pile: int) -> list[int]:
    piles = _ask(game, "covered_by", pile)
    piles = list(piles) if isinstance(piles, Iterable) else [None]
    if not all(isinstance(other, int) and other != pile and 0 <= other < game.piles for other in piles):
        raise RulesError(f"covered_by({pile}) must give a list of other piles, from 0 to {game.piles - 1}")
    return piles


def _set_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def _transposed(rows: np.ndarray) -> np.ndarray:
    codes = np.arange(PACK + 1)
    return (rows >> codes[:, None] & 1) @ (1 << codes)


def _closure(rows: np.ndarray) -> np.ndarray:
    reached = rows[:, None] >> np.arange(PACK + 1) & 1 > 0
    for _ in range(PACK.bit_length()):
        reached |= reached @ reached
    return reached @ (1 << np.arange(PACK + 1))


def _counts_before(rows: np.ndarray) -> np.ndarray:
    counts = np.bitwise_count(rows).astype(np.int64)
    return counts.cumsum() - counts
