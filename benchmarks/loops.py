"""What the loop mask does in each game: whether games end, and whether it cuts good play."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np
from figures import parser_for, report
from kept_games import games_of

from patience_agents import Budget, solve_many
from patience_gym import Simulator
from patience_gym.games import SHIPPED

GAMES = 4000  # for the policies with no memory
LINES = 200
MOST_TRIED = 1000  # the solver's wins that are wanted, and the deals that it may try
DEALS = {"greedy": 2000, "planner": 200}
Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]


def stubborn_policies(game: str) -> Policy:
    """Each slot has its own order of preference among the actions. Half of them also put off every score and draw."""
    simulator = Simulator(game, observation="compact")
    preferences = 1 + np.random.default_rng(0).random((GAMES, len(simulator.action_names)))

    def choose(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        liking = preferences * masks
        after = simulator.afterstates(observations[: GAMES // 2], masks[: GAMES // 2])
        liking[after.rows, after.actions] += (after.rewards <= 0) & (after.draws == 0)
        return liking.argmax(axis=1)

    return choose


def count_cut_off(game: str) -> int:
    envs = gym.make_vec(game, GAMES, autoreset_mode="Disabled", observation="compact")
    observations, infos = envs.reset(options={"deal": np.arange(GAMES)})
    choose = stubborn_policies(game)
    while True:
        observations, _, terminated, truncated, infos = envs.step(choose(observations, infos["action_mask"]))
        if (terminated | truncated).all():
            return np.count_nonzero(~terminated)


def lines_allowed(game: str) -> tuple[int, int]:
    """How many of the solver's winning lines the mask lets through whole, and out of how many."""
    env = gym.make(game)
    names = env.unwrapped.action_names
    allowed = lines = 0
    for solution in solve_many(game, deals=range(MOST_TRIED), budget=Budget(20_000), wins_only=True, workers=1):
        if solution.status != "won":
            continue
        info = env.reset(options={"deal": solution.deal})[1]
        is_allowed = True
        for action in map(names.index, solution.moves):
            is_allowed &= bool(info["action_mask"][action])
            info = env.step(action)[4]
        allowed += is_allowed
        lines += 1
        if lines == LINES:
            break
    return allowed, lines


def gain_under_the_mask(agent: str, game: str) -> str:
    """Paired by deal: the wins gained and lost, and the change in mean score."""
    masked, free = (games_of(agent, game, DEALS[agent], DEALS[agent], avoid_loops) for avoid_loops in (True, False))
    gained = np.count_nonzero(masked.won & ~free.won)
    lost = np.count_nonzero(free.won & ~masked.won)
    return f"+{gained}, -{lost}; {np.mean(masked.score - free.score):+.2f}"


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    rows = []
    for game in (definition.id for definition in SHIPPED):
        allowed, lines = lines_allowed(game)
        gains = [gain_under_the_mask(agent, game) for agent in DEALS]
        rows.append((game, count_cut_off(game), f"{allowed} of {lines}" if lines else "", *gains))
    paired = [f"`{agent}`, {deals:,} deals" for agent, deals in DEALS.items()]
    report("loops", ["", f"cut off, of {GAMES:,}", "solver's wins allowed", *paired], rows)
