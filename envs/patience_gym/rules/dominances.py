"""Dominances: what a game claims that a search for a win can leave out. `games/dominances.py` has some."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from patience_gym.jit.classes import expose_dataclass
from patience_gym.jit.compiler import OPTIONS, RULES_IN_PYTHON, inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.mistakes import refuse
from patience_gym.jit.sets import make_room
from patience_gym.rules.base import Rules
from patience_gym.rules.face_down import face_down_slot
from patience_gym.rules.kinds import (
    KINDS,
    PAIR,
    PLAY_STOCK,
    RUN_TO_GAP,
    RUN_TO_PILE,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    TOP_TO_FOUNDATION,
    Action,
)
from patience_gym.rules.movable import empty_cell, first_gap, foundation_for
from patience_gym.rules.record import MAX_PLACES, Record, face_of, goes_by_face, place_showing
from patience_gym.rules.relations import Relations
from patience_gym.rules.run_moves import cards_that_fit
from patience_gym.rules.table import STOCK

AWAY = -2  # as the target of a card that goes out of play
OF_MOVES = "safe", "needless"  # the other kinds are asked about positions
OF_LOSSES = "hopeless", "hopeless_start"  # only the solver asks these, so they are compiled apart
MAX_DOMINANCES = 32

# Compiled code knows a kind of move by its index. In a game that names cards, those from TO_PILE on do so.
_PLAY_STOCK = KINDS.index(PLAY_STOCK)
_TO_PILE = KINDS.index(TO_PILE)
_TO_GAP = KINDS.index(TO_GAP)
_TO_CELL = KINDS.index(TO_CELL)
_TO_FOUNDATION = KINDS.index(TO_FOUNDATION)
_PAIR = KINDS.index(PAIR)
_RUN_TO_PILE = KINDS.index(RUN_TO_PILE)
_RUN_TO_GAP = KINDS.index(RUN_TO_GAP)
_TOP_TO_FOUNDATION = KINDS.index(TOP_TO_FOUNDATION)

Function = TypeVar("Function", bound=Callable[..., Any])


def dominance(kind: str) -> Callable[[Function], Function]:
    def mark(function: Function) -> Function:
        vars(function)["dominance"] = kind
        return function

    return mark


def safe(function: Function) -> Function:
    """Mark a dominance that picks legal moves which can be made with no other tried, and return it.

    Args:
        function: It takes `rules, table, card, source, target`, and returns a bool. `rules` is the game, as `self` is
            in a method. `card` is the lowest that moves. `source` and `target` are places, or `STOCK`, or `AWAY` for a
            card that goes out of play. A pair is picked if both its cards are. `deal` and `resign` never are.
    """
    return dominance("safe")(function)


def needless(function: Function) -> Function:
    """Mark a dominance that picks legal moves which some winning line does without, and return it.

    Args:
        function: As for `safe`.
    """
    return dominance("needless")(function)


def hopeless(function: Function) -> Function:
    """Mark a dominance that picks positions which cannot be won, and return it.

    Args:
        function: It takes `rules, table, unseen`, and returns a bool. The last is an `Unseen`.
    """
    return dominance("hopeless")(function)


def hopeless_start(function: Function) -> Function:
    """Mark a `function` as `hopeless` does, and return it. It is asked only about the position that is solved.

    This suits a test that is slow, or whose answer moves seldom change.
    """
    return dominance("hopeless_start")(function)


def requires(*preconditions: Callable[[Any, Relations], bool]) -> Callable[[Function], Function]:
    """The dominance is used only in a game whose class and relations meet all of these."""

    def mark(function: Function) -> Function:
        vars(function)["preconditions"] = preconditions
        return function

    return mark


def unmet_precondition(one: Any, definition: type[Rules], relations: Relations) -> str | None:
    """The first of a dominance's preconditions that this game does not meet, in the words of its docstring."""
    for is_met in getattr(one, "preconditions", ()):
        if not is_met(definition, relations):
            return is_met.__doc__ or is_met.__name__
    return None


@dataclass(frozen=True)
class Unseen:
    """What the solver knows, and the table does not show.

    Attributes:
        stock: The cards of the stock, from the next one.
    """

    _record: Record
    _suit_bits: int
    stock: Sequence[int]  # the next card first

    def beneath(self, pile: int, depth: int) -> int:
        """Return the face-down card of `pile` that has `depth` other such cards on it."""
        slot = face_down_slot(self._record, signed(pile), signed(depth)) if 0 <= signed(pile) < MAX_PLACES else -1
        if slot < 0:
            refuse(0, "the pile has no face-down card at depth %lld: ask table.face_down(pile) first", depth)
        return face_of(self._record, self._suit_bits, self._record.deck[slot])


expose_dataclass(Unseen, OPTIONS)


def numbers_of(dominances: Sequence[Any], kind: str) -> int:
    """The indices of the dominances of one kind, as a set of bits."""
    return sum(1 << number for number, one in enumerate(dominances) if one.dominance == kind)


def as_methods(dominances: Sequence[Any]) -> dict[str, Any]:
    """Three more members for the class, which give the set of the dominances that hold."""
    of_move = _none_of_move
    of_position = _none_of_position
    of_loss = _none_of_position
    for number, one in enumerate(dominances):
        if one.dominance in OF_MOVES:
            of_move = _also_of_move(of_move, one, 1 << number)
        elif one.dominance in OF_LOSSES:
            of_loss = _also_of_position(of_loss, one, 1 << number)
        else:
            of_position = _also_of_position(of_position, one, 1 << number)
    return {"judge_move_": of_move, "judge_position_": of_position, "judge_loss_": of_loss}


def _none_of_move(rules: Any, table: Any, card: int, source: int, target: int) -> int:
    return 0


def _none_of_position(rules: Any, table: Any, unseen: Unseen, asked: int) -> int:
    return 0


def _also_of_move(earlier: Any, holds: Any, bit: int) -> Any:
    def of_move(rules: Any, table: Any, card: int, source: int, target: int) -> int:
        found = earlier(rules, table, card, source, target)
        return found | bit if holds(rules, table, card, source, target) else found

    return of_move


def _also_of_position(earlier: Any, holds: Any, bit: int) -> Any:
    def of_position(rules: Any, table: Any, unseen: Unseen, asked: int) -> int:
        found = earlier(rules, table, unseen, asked)
        return found | bit if asked & bit and holds(rules, table, unseen) else found

    return of_position


def judging_functions(
    game: Any, table_of: Any, dominances: Sequence[Any], actions: Sequence[Action], relations: Relations
) -> list[Any]:
    """The three judges of `CompiledRules`, as plain functions. Numba drops a branch on a closure's constant."""
    kinds = np.array([KINDS.index(action.kind) if action.kind in KINDS else -1 for action in actions])
    operands = [[-1 if operand is None else operand for operand in action[1:]] for action in actions]
    firsts, seconds, counts = np.array(operands).T.copy()
    by_face = relations.goes_by_face
    by_card = any(action.cards for action in actions)
    if RULES_IN_PYTHON:
        game = partial(_with_methods, game, as_methods(dominances))

    def judge_move(record: Record, move: int) -> int:
        rules = game(record)
        table = table_of(record, True)
        kind = kinds[move]
        first = firsts[move]
        second = seconds[move]
        if kind == _PLAY_STOCK:
            return rules.judge_move_(table, table.face_up(), STOCK, second)
        if first < 0:  # `deal` or `resign`
            return 0
        if by_card:  # noqa: SIM102 (so that other games do not compile this)
            if kind >= _TO_PILE:
                target = _target_of(record, relations, kind, first, second)
                found = rules.judge_move_(table, first, table.place_of(first), target)
                if kind == _PAIR:
                    found &= rules.judge_move_(table, second, table.place_of(second), AWAY)
                return found
        count = counts[move]
        if by_face:
            if kind == _RUN_TO_PILE:
                count = cards_that_fit(record, relations, first, second)
            elif kind == _RUN_TO_GAP:
                second = first_gap(record)
            elif kind == _TOP_TO_FOUNDATION:
                second = foundation_for(record, relations, table.top(first))
        lowest_card = table.card(first, count - 1)
        return rules.judge_move_(table, lowest_card, first, AWAY if second < 0 else second)

    def judge_position(record: Record, asked: int) -> int:
        table = table_of(record, True)
        unseen = _unseen_cards(record, relations, table._suit_bits, make_room())
        return game(record).judge_position_(table, unseen, asked)

    def judge_loss(record: Record, asked: int) -> int:
        table = table_of(record, True)
        unseen = _unseen_cards(record, relations, table._suit_bits, make_room())
        return game(record).judge_loss_(table, unseen, asked)

    return [judge_move, judge_position, judge_loss]


def _with_methods(game: Any, methods: dict[str, Any], record: Record) -> Any:
    """An instance of the class itself, with the methods that its translation would have."""
    rules = game(record)
    vars(rules).update({name: partial(method, rules) for name, method in methods.items()})
    return rules


@inlined
def _unseen_cards(record: Record, game: Relations, suit_bits: int, room: Any) -> Unseen:
    if goes_by_face(record):
        for slot in range(record.dealt, len(record.deck)):
            room[slot] = signed(game.faces[record.deck[slot]])
        return Unseen(record, suit_bits, room[record.dealt : len(record.deck)])
    return Unseen(record, suit_bits, record.deck[record.dealt :])


@inlined
def _target_of(record: Record, game: Relations, kind: int, card: int, other: int) -> int:
    if kind == _TO_PILE:
        return place_showing(record, other)
    if kind == _TO_GAP:
        return first_gap(record)
    if kind == _TO_CELL:
        return empty_cell(record, game)
    return foundation_for(record, game, card) if kind == _TO_FOUNDATION else AWAY
