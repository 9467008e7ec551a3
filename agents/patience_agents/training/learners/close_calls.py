"""Examples from looking ahead: a turn's best few choices, each evaluated by the same determinizations."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.choosing import Turn, doubt_of, evaluate_choices, follow_choice
from patience_agents.specialists.evaluator import Evaluator
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import CompiledRules, bits, inlined, kernel_of

RIVALS = 3
MARGIN = 4  # a rival lags by less than so many times the network's usual error
CLEAR_CALLS = 0.25  # the share of turns with no rival that is learned from


@cache
def close_call_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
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
        """Fill the first `counts[turn]` rows of each turn's features, and of its targets, which start at zero."""
        record, rivals, chances = now.record[0], bits.scratch(RIVALS, np.int64), bits.scratch(OUTCOMES, np.float32)
        for turn in range(len(positions)):
            now.record[0] = positions[turn]
            choices, best = evaluate_choices(rules, planning, evaluator, now)
            count = _pick_rivals(now.choices[:choices], best, MARGIN * doubt_of(record, now.choices[best]), rivals)
            counts[turn] = count if count > 1 or draws[turn] < CLEAR_CALLS else 0
            unseen = min(planning.count_determinizations(rules, record), determinizations)
            for place in range(counts[turn]):
                planning.evaluate_choice(
                    rules, evaluator, record, now.space, rivals[place], features[turn, place], chances
                )
                target, weights = targets[turn, place], 0
                for determinization in range(
                    max(unseen, 1)
                ):  # with nothing unseen, the deck as it lies is the only one
                    weight = planning.write_determinization(rules, record, determinization) if unseen else 1
                    if weight:
                        sequel = later.choices[follow_choice(rules, planning, evaluator, now, rivals[place], later)]
                        for outcome in range(OUTCOMES):
                            target[outcome] += weight * sequel.chances[outcome]
                        weights += weight
                for outcome in range(OUTCOMES):
                    target[outcome] /= weights

    return study


@inlined
def _pick_rivals(choices: np.ndarray, best: int, margin: float, rivals: np.ndarray) -> int:
    """Write the best choice and those nearest to it, spoiling their value. Return how many."""
    floor, count = choices[best].value - margin, 0
    while count < RIVALS and choices[best].value >= floor:
        rivals[count], choices[best].value = best, -np.inf
        count += not choices[best].exact  # which has no features, and nothing to teach
        for index in range(len(choices)):
            best = index if choices[index].value > choices[best].value else best
    return count
