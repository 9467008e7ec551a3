"""The best chance of winning Aces Up without seeing the stock, counted exactly once that is small."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.search.network import Network
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists import tactics_for
from patience_agents.specialists.aces_up.planning import MAX_POSITIONS
from patience_agents.specialists.choices import Turn, evaluate_choices, new_turn
from patience_agents.specialists.evaluator import Evaluator
from patience_agents.specialists.look_ahead import follow_choice
from patience_agents.specialists.protocols import Planning
from patience_gym import Simulator, States
from patience_gym.engine.decoding import read_compact
from patience_gym.game import find_game
from patience_gym.games.fast.aces_up import DEAL, PILES
from patience_gym.jit.compiler import kernel
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.stock import stock_size

GAME = "AcesUp-v0"
MOST_UNSEEN = 2 * PILES


def best_blind_chances(states: States, *, dealing: bool = False) -> np.ndarray:
    """For each position of Aces Up with at most eight cards in the stock. With `dealing`, the next move is a deal."""
    game = find_game(GAME)
    if states.game != game or states.rule_options != game.rule_options(None):
        raise ValueError(f"the best blind play is counted only for {GAME} with its default options")
    rules = game.playing_rules
    planning = tactics_for(game, "planning")
    unread = Network(*(np.zeros((size, OUTCOMES), np.float32) for size in (1, 1, 1)))
    evaluator = Evaluator(unread, np.zeros(OUTCOMES, np.int64), np.eye(OUTCOMES)[0], held_discards=PILES, beam=0)
    compact = Simulator(game, observation="compact").observe(states)
    chances = np.zeros(len(states))
    now, later = (new_turn(rules, planning, evaluator) for _ in range(2))
    _kernel(rules, planning)(evaluator, now, later, compact, dealing, chances)
    if np.isnan(chances).any():
        row = np.isnan(chances).argmax()
        raise ValueError(f"row {row} has more than {MOST_UNSEEN} cards in the stock, or too many ways to play its turn")
    return chances


@cache
def _kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel
    def count_chances(
        evaluator: Evaluator, now: Turn, later: Turn, compact: np.ndarray, dealing: bool, out: np.ndarray
    ) -> None:
        table = now.record[0]
        for row in range(len(compact)):
            read_compact(rules, compact[row], table)
            count = evaluate_choices(rules, planning, evaluator, now)[0]
            determinizations = planning.count_determinizations(rules, table)
            if stock_size(table) > MOST_UNSEEN or count >= MAX_POSITIONS - DEAL:
                out[row] = np.nan
                return
            for index in range(1 if dealing else count):  # the first choice is to make no move before dealing
                chance = 0.0 if determinizations else now.choices[index].chances[0]
                for determinization in range(determinizations):
                    planning.write_determinization(rules, table, determinization)
                    sequel = follow_choice(rules, planning, evaluator, now, index, later)
                    chance += later.choices[sequel].chances[0] / determinizations
                out[row] = max(out[row], chance)

    return count_chances
