"""Listing and valuing a specialist planner's choices. A choice is one way to play up to the next unseen card."""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.evaluator import MAX_CHOICES, MAX_PLAN, Evaluator, known_outcomes
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import CompiledRules, Record, bits, compiled, inlined, signed

# A choice is `exact` if its chances were counted, and not predicted by the network.
# Kernels pass its `chances[:]`, which is a plain array, so that the network is compiled for only one type.
CHOICE = np.dtype([("value", np.float64), ("chances", np.float32, OUTCOMES), ("exact", np.bool_)], align=True)


class Turn(NamedTuple):
    """A position, and room to work out the choices in it."""

    record: np.ndarray  # holds one record
    space: Any  # from the specialist's `new_workspace`
    choices: np.ndarray
    features: np.ndarray


def new_turn(rules: CompiledRules, planning: Planning, evaluator: Evaluator) -> Turn:
    """Return an empty `Turn` for this game and specialist."""
    return Turn(
        np.zeros(1, rules.RECORD),
        planning.new_workspace(evaluator),
        np.zeros(MAX_CHOICES, CHOICE),
        np.zeros(planning.turn_size(rules, evaluator.detailed), np.float32),
    )


@compiled
def evaluate_choices(rules: CompiledRules, planning: Planning, evaluator: Evaluator, turn: Turn) -> tuple[int, int]:
    """Fill in `turn.choices`, for a game that is not over. Return how many there are, and the index of the best."""
    record = turn.record[0]
    count = planning.list_choices(rules, evaluator, record, turn.space)
    best = 0
    for index in range(count):
        choice = turn.choices[index]
        choice.value, choice.exact = planning.evaluate_choice(
            rules, evaluator, record, turn.space, index, turn.features, choice.chances[:]
        )
        if choice.value > turn.choices[best].value:
            best = index
    return count, best


@inlined
def play_choice(rules: CompiledRules, planning: Planning, turn: Turn, index: int, after: np.ndarray) -> None:
    """Write in `after[0]` the position that a choice leads to, with the deck as it lies in `turn`."""
    moves = bits.scratch(MAX_PLAN, np.uint8)
    after[0] = turn.record[0]
    for step in range(planning.write_choice(rules, turn.record[0], turn.space, index, moves)):
        rules.play(after[0], signed(moves[step]))


@inlined
def final_outcomes(rules: CompiledRules, evaluator: Evaluator, record: Record, chances: np.ndarray) -> None:
    """Write the outcomes of a game that ends in this position."""
    known_outcomes(evaluator, rules.perfect_score(record) - record.score, chances)
