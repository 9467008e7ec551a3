"""A specialist planner's own games, and the examples that it learns from them by TD(λ)."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.choices import Turn, evaluate_choices, final_outcomes
from patience_agents.specialists.evaluator import MAX_PLAN, Evaluator
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import PACK, CompiledRules, advance, bits, inlined, is_won, kernel_of

MAX_TURNS = PACK  # In our games, each turn deals, or moves a card that never makes progress again.

# What is noted of the choice that was played in a turn.
NOTE = np.dtype(
    [
        ("is_guess", np.bool_),  # whether the network valued it, so that there is something to learn
        ("value", np.float32),
        ("predicted", np.float32, OUTCOMES),
        ("target", np.float32, OUTCOMES),  # its λ-return
    ],
    align=True,
)


@cache
def play_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    """Return the kernel that plays games to their ends, and keeps each turn's position, note and features."""

    @kernel_of("the planner's training")
    def play_out(
        evaluator: Evaluator,
        now: Turn,
        td_lambda: float,
        records: np.ndarray,
        masks: np.ndarray,
        positions: np.ndarray,
        notes: np.ndarray,
        features: np.ndarray,
        won: np.ndarray,
    ) -> None:
        moves = bits.scratch(MAX_PLAN, np.uint8)
        ending = bits.scratch(OUTCOMES, np.float32)
        for slot in range(len(records)):
            record = records[slot]
            turn = 0
            while not masks[slot, rules.END] and turn < positions.shape[1]:
                now.record[0] = positions[slot, turn] = record
                _, best = evaluate_choices(rules, planning, evaluator, now)
                note = notes[slot, turn]
                note.is_guess = not now.choices[best].exact
                note.value = now.choices[best].value
                bits.copy_bytes(now.choices[best].chances, 0, note.predicted, 0, OUTCOMES)
                if note.is_guess:
                    planning.evaluate_choice(rules, evaluator, record, now.space, best, features[slot, turn], ending)
                for move in moves[: planning.write_choice(rules, record, now.space, best, moves)]:
                    advance(rules, record, masks[slot], move, False)
                turn += 1
            record.steps = max(record.steps, 1)  # A deal with no move still takes the step `end`.
            won[slot] = is_won(rules, record)
            final_outcomes(rules, evaluator, record, ending)
            _write_returns(ending, td_lambda, notes[slot, :turn])

    return play_out


@inlined
def _write_returns(ending: np.ndarray, td_lambda: float, notes: np.ndarray) -> None:
    for outcome in range(OUTCOMES):
        returned = ending[outcome]
        for turn in range(len(notes) - 1, -1, -1):
            note = notes[turn]
            note.target[outcome] = returned
            predicted = note.predicted[outcome]
            returned = (1 - td_lambda) * predicted + td_lambda * returned if note.is_guess else predicted
