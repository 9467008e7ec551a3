"""Examples from looking ahead: a turn's best few choices, each valued on the same guesses at the next cards."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.choices import Turn, evaluate_choices
from patience_agents.specialists.evaluator import Evaluator
from patience_agents.specialists.look_ahead import follow_choice, usual_error
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import CompiledRules, bits, inlined, kernel_of

RIVALS = 3  # the most choices of a turn that are learned from
MARGIN = 4  # A rival lags the best choice by less than so many times the network's usual error.
CLEAR_CALLS = 0.25  # the share of the turns with no rival that is learned from


@cache
def close_call_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    """Return the kernel that fills the first `counts[turn]` rows of each turn's features and targets.

    The targets must start at zero. `draws` has a random number from 0 to 1 for each turn.
    """

    @kernel_of("the planner's training")
    def study(
        evaluator: Evaluator,
        now: Turn,
        later: Turn,
        determinizations: int,
        positions: np.ndarray,
        draws: np.ndarray,
        counts: np.ndarray,
        features: np.ndarray,
        targets: np.ndarray,
    ) -> None:
        record = now.record[0]
        rivals = bits.scratch(RIVALS, np.int64)
        chances = bits.scratch(OUTCOMES, np.float32)
        for turn in range(len(positions)):
            now.record[0] = positions[turn]
            listed, best = evaluate_choices(rules, planning, evaluator, now)
            count = _pick_rivals(now.choices[:listed], best, MARGIN * usual_error(record, now.choices[best]), rivals)
            counts[turn] = count if count > 1 or draws[turn] < CLEAR_CALLS else 0
            guesses = min(planning.count_determinizations(rules, record), determinizations)
            for place in range(counts[turn]):
                index = rivals[place]
                planning.evaluate_choice(rules, evaluator, record, now.space, index, features[turn, place], chances)
                target = targets[turn, place]
                total_weight = 0
                for guess in range(max(guesses, 1)):  # With nothing to guess, the deck is played as it lies.
                    weight = planning.write_determinization(rules, record, guess) if guesses else 1
                    if weight:
                        sequel = later.choices[follow_choice(rules, planning, evaluator, now, index, later)]
                        for outcome in range(OUTCOMES):
                            target[outcome] += weight * sequel.chances[outcome]
                        total_weight += weight
                for outcome in range(OUTCOMES):
                    target[outcome] /= total_weight

    return study


@inlined
def _pick_rivals(choices: np.ndarray, best: int, margin: float, rivals: np.ndarray) -> int:
    """Write the best choice and those within the margin of it, and return how many. This overwrites their values."""
    floor = choices[best].value - margin
    count = 0
    while count < RIVALS and choices[best].value >= floor:
        if not choices[best].exact:  # An exact choice has no features, and nothing to teach.
            rivals[count] = best
            count += 1
        choices[best].value = -np.inf
        for index in range(len(choices)):
            if choices[index].value > choices[best].value:
                best = index
    return count
