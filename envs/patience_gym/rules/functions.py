"""The functions that kernels call, written on a game's class: laying out, the mask, playing and scoring."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.mistakes import refuse
from patience_gym.rules.asking import reads_relations, relations_of
from patience_gym.rules.base import Rules
from patience_gym.rules.bookkeeping import bookkeeping_for
from patience_gym.rules.dispatch import chain
from patience_gym.rules.dominances import judging_functions
from patience_gym.rules.inheritance import claimed
from patience_gym.rules.kinds import RESIGN, list_actions
from patience_gym.rules.movable import find_movable
from patience_gym.rules.pile_moves import any_marked
from patience_gym.rules.record import Record, has_resigned

Functions = dict[str, Callable[..., Any]]


def functions_for(definition: type[Rules], game: Any, dominances: Sequence[Any], label: str) -> Functions:
    """`game(record)` is an instance of the class, and `label` tells this game's machine code from that of others.

    Numba drops a branch on a closure's constant, so a game compiles only what it uses.
    """
    relations = relations_of(definition)
    actions = list_actions(definition.moves, relations)
    uses_relations = reads_relations(definition)
    by_face = relations.goes_by_face
    end = len(actions) - 1
    resigns = RESIGN in definition.moves
    resign = [action.kind for action in actions].index(RESIGN) if resigns else end
    perfect_varies = callable(definition.perfect_score)
    checks_positions = claimed(definition, "can_arise") is not Rules.can_arise
    mark_all, play_any = chain(actions, relations, label)
    bookkeeping = bookkeeping_for(definition, game, relations)
    table_of, reveal, _, is_possible = bookkeeping

    def lay_out(record: Record) -> None:
        game(record).lay_out(table_of(record, False))
        reveal(record)

    def mark_legal(record: Record, mask: np.ndarray) -> bool:
        rules = game(record)
        table = table_of(record, True)
        if uses_relations:
            for action in range(end):
                mask[action] = False
            if by_face:
                progress = mark_all(rules, table, mask, None)
            else:
                progress = mark_all(rules, table, mask, find_movable(rules, table, relations))
            goes_on = (progress or any_marked(mask, end)) and not has_resigned(record)
            if resigns:
                mask[resign] = goes_on and not progress
        else:
            progress = mark_all(rules, table, mask, None)
            goes_on = progress or (any_marked(mask, end) and rules.idle_moves_help(table) != 0)
        return goes_on and not rules.ends_early(table)

    def move_cards(record: Record, move: int) -> None:
        play_any(game(record), table_of(record, False), move)
        reveal(record)

    def count_score(record: Record) -> int:
        score = signed(game(record).score(table_of(record, True)))
        if not 0 <= score <= 255:
            refuse(0, "a game's score is from 0 to 255, but its `score` method gave %lld", score)
        return score

    def perfect_score(record: Record) -> int:
        if perfect_varies:
            return signed(game(record).perfect_score(table_of(record, True)))
        return game(record).perfect_score

    def can_arise(record: Record) -> bool:
        if checks_positions:
            return is_possible(record) and game(record).can_arise(table_of(record, True)) != 0
        return is_possible(record)

    judges = judging_functions(game, table_of, dominances, actions, relations)
    own: list[Any] = [lay_out, mark_legal, move_cards, count_score, perfect_score, can_arise, *judges]
    for function in (*own, *bookkeeping):
        function.__qualname__ = f"{label}.{function.__name__}"
        inlined(function)
    return with_play({function.__name__: function for function in (*own, reveal)}, label)


def with_play(functions: Functions, label: str) -> Functions:
    """Add `play`, which is `move_cards` and then `keep_score`."""
    move_cards = functions["move_cards"]
    count_score = functions["count_score"]

    def keep_score(record: Record) -> None:
        record.score = count_score(record)

    def play(record: Record, move: int) -> None:
        move_cards(record, move)
        keep_score(record)

    keep_score.__qualname__ = f"{label}.keep_score"
    play.__qualname__ = f"{label}.play"
    return functions | {"play": inlined(play), "keep_score": inlined(keep_score)}
