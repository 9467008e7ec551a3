"""How a planner chooses a turn's moves: by its network and, in close calls, by looking past the next unseen cards."""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.evaluator import MAX_CHOICES, MAX_PLAN, Evaluator, known_outcomes, value_of
from patience_agents.specialists.protocols import Planning
from patience_gym.lowlevel import FEW_MOVES, CompiledRules, Record, bits, compiled, inlined, stock_size

DOUBT = 1.3  # the network's error in comparing two choices is about DOUBT / (stock + 2), in log-odds of a win
TRUST = 32  # the network's own verdict counts as much as this many determinizations
ROUND = 16  # determinizations tried between two looks at which choices are still in the running

CHOICE = np.dtype([("value", np.float64), ("chances", np.float32, OUTCOMES), ("exact", np.bool_)], align=True)


class Turn(NamedTuple):
    record: np.ndarray  # of one record
    space: Any  # the game's own
    choices: np.ndarray
    features: np.ndarray


def new_turn(rules: CompiledRules, planning: Planning, evaluator: Evaluator) -> Turn:
    features = np.zeros(planning.turn_size(rules, evaluator.detailed), np.float32)
    return Turn(np.zeros(1, rules.RECORD), planning.new_workspace(evaluator), np.zeros(MAX_CHOICES, CHOICE), features)


@compiled
def evaluate_choices(rules: CompiledRules, planning: Planning, evaluator: Evaluator, turn: Turn) -> tuple[int, int]:
    """Fill in `turn.choices`, for a game that is not over. Return how many there are, and the best."""
    record, choices = turn.record[0], turn.choices
    count, best = planning.list_choices(rules, evaluator, record, turn.space), 0
    for index in range(count):
        choice = choices[index]  # [:] makes its field a plain array, so that the network is compiled only once
        choice.value, choice.exact = planning.evaluate_choice(
            rules, evaluator, record, turn.space, index, turn.features, choice.chances[:]
        )
        best = index if choice.value > choices[best].value else best
    return count, best


@compiled
def follow_choice(
    rules: CompiledRules, planning: Planning, evaluator: Evaluator, now: Turn, index: int, later: Turn
) -> int:
    """Play a choice with the deck as it lies in `now`. Return where `later.choices` has the best sequel."""
    moves, mask = bits.scratch(MAX_PLAN, np.uint8), bits.scratch(FEW_MOVES, np.int8)
    later.record[0] = now.record[0]
    record = later.record[0]
    for step in range(planning.write_choice(rules, record, now.space, index, moves)):
        rules.play(record, moves[step])
    if rules.mark_legal(record, mask):
        return evaluate_choices(rules, planning, evaluator, later)[1]
    ending = later.choices[0]
    known_outcomes(evaluator, rules.perfect_score(record) - record.score, ending.chances[:])
    ending.value = value_of(evaluator, ending.chances[:])
    return 0


@inlined
def doubt_of(record: Record, choice: Any) -> float:
    return DOUBT / (stock_size(record) + 2) * choice.chances[0] * (1 - choice.chances[0])


@inlined
def choose(rules: CompiledRules, planning: Planning, evaluator: Evaluator, now: Turn, later: Turn) -> int:
    """Every choice that is still in the running meets the same determinizations, so that luck mostly cancels."""
    count, best = evaluate_choices(rules, planning, evaluator, now)
    record, choices = now.record[0], now.choices
    determinizations = planning.count_determinizations(rules, record)
    running, totals = bits.scratch(MAX_CHOICES, np.int64), bits.scratch(MAX_CHOICES, np.float64)
    priors = bits.scratch(MAX_CHOICES, np.float64)
    for index in range(count):
        running[index], totals[index], priors[index] = index, 0.0, choices[index].value
    tried, weights, first_doubt = 0, 0.0, doubt_of(record, choices[best])
    while tried < determinizations:
        doubt = first_doubt * np.sqrt(TRUST / (TRUST + tried))
        count = _keep_contenders(choices, running, count, best, doubt, evaluator.effort * doubt / (TRUST + tried))
        if count < 2:
            break
        for determinization in range(tried, min(tried + ROUND, determinizations)):
            weight = planning.write_determinization(rules, record, determinization)
            for place in range(count if weight else 0):
                sequel = follow_choice(rules, planning, evaluator, now, running[place], later)
                totals[running[place]] += weight * later.choices[sequel].value
            weights, tried = weights + weight, tried + 1
        trust = TRUST * (tried < determinizations)
        for place in range(count):
            index = running[place]
            choices[index].value = (trust * priors[index] + totals[index]) / (trust + weights)
            best = index if place == 0 or choices[index].value > choices[best].value else best
    return best


@inlined
def _keep_contenders(
    choices: np.ndarray, running: np.ndarray, count: int, best: int, doubt: float, keenness: float
) -> int:
    """What more determinizations could gain falls about as exp(-2 × a choice's lag / doubt)."""
    kept = 0
    for place in range(count if keenness > 1 else 0):
        running[kept] = running[place]
        kept += choices[best].value - choices[running[place]].value < doubt * np.log(keenness) / 2
    return kept
