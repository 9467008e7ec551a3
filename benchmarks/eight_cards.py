"""What each agent gives away in Aces Up from the deal that leaves eight cards, against the best blind play.

Each agent takes over the games that the planner has played so far, so rates are shares of all deals. Hopeful positions
are drawn more often and weighted less. Each is played on eight shuffles, less the luck of each deal, which is known
exactly and averages nothing. Nothing here bounds what is given away earlier in the game.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from blind_play import GAME, MOST_UNSEEN, best_blind_chances
from figures import parser_for, report

from patience_agents import load_agent
from patience_agents.evaluation.statistics import mean
from patience_gym import Simulator, States
from patience_gym.engine.batch import Engine
from patience_gym.games.fast.aces_up import DEAL, PILES

AGENTS = "random", "greedy", "rollout", "ppo-mlp", "ppo"
DEALS = 100_000
SHUFFLES = 8
LEAST_HOPE = 0.003  # so that every position can be drawn
sim = Simulator(GAME, observation="compact")


def steps(agent: Any, states: States) -> Iterator[tuple[States, np.ndarray, States]]:
    memory = None
    while not states.terminated.all():
        actions, memory = agent.predict(sim.observe(states), memory, action_masks=sim.legal(states), deterministic=True)
        before = states
        states = sim.step(states, actions)[0]
        yield before, actions == DEAL, states


def eight_card_positions(planner: Any) -> np.ndarray:
    """As the planner reaches them."""
    engine = Engine(GAME, DEALS)
    engine.deal(np.arange(DEALS), np.arange(DEALS, dtype=np.uint64))
    found = sim.observe(engine.states)
    deals = np.zeros(DEALS, int)
    for _, dealt, after in steps(planner, engine.states):
        deals += dealt
        arrived = dealt & (deals == (48 - MOST_UNSEEN) // PILES)
        found[arrived] = sim.observe(after[arrived])
    return found


def chances(states: States, dealing: bool) -> np.ndarray:
    _, firsts, places = np.unique(sim.observe(states), axis=0, return_index=True, return_inverse=True)
    return best_blind_chances(states[firsts], dealing=dealing)[places]


def wins_less_luck(agent: Any, states: States) -> np.ndarray:
    """Luck is what a deal adds to the best chance. It averages nothing, and without it far less noise is left."""
    luck = np.zeros(len(states))
    for before, dealt, after in steps(agent, states):
        if dealt.any():
            luck[dealt] += chances(after[dealt], False) - chances(before[dealt], True)
    return (after.scores == 48) - luck


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--positions", type=int, default=1000)
    count = parser.parse_args().positions
    planner = load_agent("planner", GAME)
    reached = eight_card_positions(planner)
    masks = sim.legal(sim.from_observations(reached, seed=0))
    hopes = LEAST_HOPE + planner.values(reached, action_masks=masks)
    drawn = np.random.default_rng(0).choice(DEALS, count, p=hopes / hopes.sum())
    weights = 100 * hopes.mean() / hopes[drawn]
    best = best_blind_chances(sim.from_observations(reached[drawn], seed=0))
    shuffled = sim.from_observations(reached[drawn].repeat(SHUFFLES, axis=0), seed=0)
    rows = [("the best blind play", "{:.3f} [{:.3f}, {:.3f}]".format(*mean(best * weights)), "")]
    agents = {name: load_agent(name, GAME) for name in AGENTS}
    agents |= {"planner": planner, "planner, looking ahead": load_agent("planner", GAME, settings={"effort": 3e5})}
    for name, agent in agents.items():
        own = wins_less_luck(agent, shuffled).reshape(count, SHUFFLES).mean(axis=1)
        cells = ("{:.3f} [{:.3f}, {:.3f}]".format(*mean(values * weights)) for values in (own, best - own))
        rows.append((name, *cells))
    report("eight-cards", [f"{count:,} positions", "win rate, %", "given away, %"], rows)
