"""Looking past the next unseen cards, where a specialist planner's best choices are close.

A determinization is one guess at those cards. All the choices meet the same ones, so that luck mostly cancels.
"""

from typing import Any

import numpy as np

from patience_agents.specialists.choices import Turn, evaluate_choices, final_outcomes, play_choice
from patience_agents.specialists.evaluator import MAX_CHOICES, Evaluator, value_of
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import FEW_MOVES, CompiledRules, Record, bits, compiled, inlined, stock_size

DOUBT = 1.3  # The network's error in comparing two choices is about DOUBT / (stock + 2), in log-odds of a win.
TRUST = 32  # The network's own value counts as much as this many determinizations.
ROUND = 16  # Choices that have fallen behind are dropped after each round of this many determinizations.


@compiled
def follow_choice(
    rules: CompiledRules, planning: Planning, evaluator: Evaluator, now: Turn, index: int, later: Turn
) -> int:
    """Play a choice with the deck as it lies in `now`. Return the index in `later.choices` of the best next one."""
    play_choice(rules, planning, now, index, later.record)
    if rules.mark_legal(later.record[0], bits.scratch(FEW_MOVES, np.int8)):
        _, best = evaluate_choices(rules, planning, evaluator, later)
        return best
    ending = later.choices[0]
    final_outcomes(rules, evaluator, later.record[0], ending.chances[:])
    ending.value = value_of(evaluator, ending.chances[:])
    return 0


@inlined
def usual_error(record: Record, choice: Any) -> float:
    """How far the network usually errs in comparing this choice with another, as a chance of winning."""
    win = choice.chances[0]
    return DOUBT / (stock_size(record) + 2) * win * (1 - win)


@inlined
def look_ahead(
    rules: CompiledRules, planning: Planning, evaluator: Evaluator, now: Turn, count: int, best: int, later: Turn
) -> int:
    """Revise the values of the `count` choices in `now`, of which the network prefers `best`. Return the new best."""
    record = now.record[0]
    choices = now.choices
    contenders = bits.scratch(MAX_CHOICES, np.int64)
    priors = bits.scratch(MAX_CHOICES, np.float64)
    totals = bits.scratch(MAX_CHOICES, np.float64)
    for index in range(count):
        contenders[index] = index
        priors[index] = choices[index].value
        totals[index] = 0.0

    determinizations = planning.count_determinizations(rules, record)
    first_error = usual_error(record, choices[best])
    total_weight = 0.0
    for tried in range(0, determinizations, ROUND):
        # What more determinizations could gain falls about as exp(-2 × a choice's lag / error).
        error = first_error * np.sqrt(TRUST / (TRUST + tried))
        worth = evaluator.effort * error / (TRUST + tried)
        if worth <= 1:
            break
        count = _keep_contenders(choices, contenders[:count], best, error * np.log(worth) / 2)
        if count < 2:
            break

        stop = min(tried + ROUND, determinizations)
        for determinization in range(tried, stop):
            weight = planning.write_determinization(rules, record, determinization)
            total_weight += weight
            if weight:
                for index in contenders[:count]:
                    sequel = follow_choice(rules, planning, evaluator, now, index, later)
                    totals[index] += weight * later.choices[sequel].value

        trust = TRUST if stop < determinizations else 0
        best = contenders[0]
        for index in contenders[:count]:
            choices[index].value = (trust * priors[index] + totals[index]) / (trust + total_weight)
            if choices[index].value > choices[best].value:
                best = index
    return best


@inlined
def _keep_contenders(choices: np.ndarray, contenders: np.ndarray, best: int, margin: float) -> int:
    """Move to the front those that lag the best by less than the margin, and return how many."""
    kept = 0
    for index in contenders:
        if choices[best].value - choices[index].value < margin:
            contenders[kept] = index
            kept += 1
    return kept
