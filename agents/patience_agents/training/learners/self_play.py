"""The planner's own games, and the examples that it learns from them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.choosing import Turn, evaluate_choices
from patience_agents.specialists.evaluator import MAX_PLAN, Evaluator, known_outcomes
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import PACK, CompiledRules, advance, bits, inlined, is_won, kernel_of

MAX_TURNS = PACK  # each turn deals, or moves a card that never makes progress again

NOTE = np.dtype(
    [
        ("played", np.int64),  # which of the turn's choices
        ("is_guess", np.bool_),  # the network's, so there is something to learn
        ("stake", np.float32),
        ("predicted", np.float32, OUTCOMES),
        ("target", np.float32, OUTCOMES),
    ],
    align=True,
)


@cache
def play_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel_of("the planner's training")
    def play_out(
        evaluator: Evaluator,
        now: Turn,
        td_lambda: float,
        records: np.ndarray,
        masks: np.ndarray,
        positions: np.ndarray,
        notes: np.ndarray,
        won: np.ndarray,
    ) -> None:
        """Play each game to its end, keeping each turn's position, and a note with its λ-return."""
        moves, end = bits.scratch(MAX_PLAN, np.uint8), rules.END
        for slot in range(len(records)):
            record, mask, turns = records[slot], masks[slot], 0
            while not mask[end]:
                now.record[0] = positions[slot, turns] = record
                best = evaluate_choices(rules, planning, evaluator, now)[1]
                for move in moves[: planning.write_choice(rules, record, now.space, best, moves)]:
                    advance(rules, record, mask, move, False)
                note, choice = notes[slot, turns], now.choices[best]
                note.played, note.is_guess, note.stake = best, not choice.exact, choice.value
                bits.copy_bytes(choice.chances, 0, note.predicted, 0, OUTCOMES)
                turns += 1
            record.steps = max(record.steps, 1)  # a dead deal takes the step `end`
            won[slot] = is_won(rules, record)
            _note_returns(evaluator, rules.perfect_score(record) - record.score, td_lambda, notes[slot, :turns])

    return play_out


@inlined
def _note_returns(evaluator: Evaluator, shortfall: int, td_lambda: float, notes: np.ndarray) -> None:
    ending = bits.scratch(OUTCOMES, np.float32)
    known_outcomes(evaluator, shortfall, ending)
    for outcome in range(OUTCOMES):
        returned = ending[outcome]
        for turn in range(len(notes) - 1, -1, -1):
            note = notes[turn]
            note.target[outcome], predicted = returned, note.predicted[outcome]
            returned = (1 - td_lambda) * predicted + td_lambda * returned if note.is_guess else predicted


@cache
def feature_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel_of("the planner's training")
    def describe_played(
        evaluator: Evaluator, now: Turn, positions: np.ndarray, notes: np.ndarray, features: np.ndarray
    ) -> None:
        record, chances = now.record[0], now.choices[0].chances[:]
        for turn in range(len(notes)):
            now.record[0] = positions[turn]
            planning.list_choices(rules, evaluator, record, now.space)
            planning.evaluate_choice(rules, evaluator, record, now.space, notes[turn].played, features[turn], chances)

    return describe_played
