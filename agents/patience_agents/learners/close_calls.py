"""Examples from looking ahead: a turn's best few choices, each judged by the same futures."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.tactics.choosing import Turn, doubt_of, follow_choice, judge_choices
from patience_agents.tactics.outcomes import OUTCOMES, Judge
from patience_agents.tactics.roles import Planning
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel
from patience_gym.rules.roles import CompiledRules

RIVALS = 3
MARGIN = 4  # a rival lags by less than so many times the network's usual error
CLEAR_CALLS = 0.25  # the share of turns with no rival that is learned from


@cache
def close_call_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel
    def study(
        judge: Judge,
        now: Turn,
        later: Turn,
        futures: int,
        positions: np.ndarray,
        draws: np.ndarray,
        counts: np.ndarray,
        features: np.ndarray,
        targets: np.ndarray,
    ) -> None:
        """Fill the first `counts[turn]` rows of each turn's features, and of its targets, which start at zero."""
        table, rivals, chances = now.table[0], bits.scratch(RIVALS, np.int64), bits.scratch(OUTCOMES, np.float32)
        for turn in range(len(positions)):
            now.table[0] = positions[turn]
            choices, best = judge_choices(rules, planning, judge, now)
            count = _pick_rivals(now.choices[:choices], best, MARGIN * doubt_of(table, now.choices[best]), rivals)
            counts[turn] = count if count > 1 or draws[turn] < CLEAR_CALLS else 0
            unseen = min(planning.count_futures(rules, table), futures)
            for place in range(counts[turn]):
                planning.judge_choice(rules, judge, table, now.space, rivals[place], features[turn, place], chances)
                target, weights = targets[turn, place], 0
                for future in range(max(unseen, 1)):  # with nothing unseen, the deck as it lies is the only one
                    weight = planning.write_future(rules, table, future) if unseen else 1
                    if weight:
                        sequel = later.choices[follow_choice(rules, planning, judge, now, rivals[place], later)]
                        for outcome in range(OUTCOMES):
                            target[outcome] += weight * sequel.chances[outcome]
                        weights += weight
                for outcome in range(OUTCOMES):
                    target[outcome] /= weights

    return study


@inlined
def _pick_rivals(choices: np.ndarray, best: int, margin: float, rivals: np.ndarray) -> int:
    """Write the best choice and those nearest to it, spoiling their worth. Return how many."""
    floor, count = choices[best].worth - margin, 0
    while count < RIVALS and choices[best].worth >= floor:
        rivals[count], choices[best].worth = best, -np.inf
        count += not choices[best].exact  # which has no features, and nothing to teach
        for index in range(len(choices)):
            best = index if choices[index].worth > choices[best].worth else best
    return count
