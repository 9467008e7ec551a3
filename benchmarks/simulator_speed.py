"""The simulator beside a batch with every legal move, and the rollout agent. One core, compact, 4,096 rows."""

import time

import gymnasium as gym
import numpy as np
import workloads
from figures import parser_for, report
from timing import Workload, rates, use_one_core

from patience_agents import RolloutAgent, evaluate
from patience_gym import Simulator, sample_legal


def loads_for(game: str) -> dict[str, Workload]:
    """The rows are those of random games in progress."""
    envs = gym.make_vec(game, workloads.BATCH, observation="compact")
    rng = np.random.default_rng(0)
    simulator = Simulator(game, observation="compact")
    (observations, infos) = envs.reset(seed=0)
    for _ in range(100):
        observations, *_, infos = envs.step(sample_legal(infos["action_mask"], rng))
    states = [envs.unwrapped.states]

    def step() -> tuple[int, None]:
        simulator.step(states[0], sample_legal(simulator.legal(states[0]), rng))
        return workloads.BATCH, None

    return {
        "batch": workloads.batch(game, observation="compact", avoid_loops=False),
        "afterstates": lambda: (len(simulator.afterstates(observations).rows), None),
        "`step`": step,
        "`play_out`": lambda: (int(simulator.play_out(states[0], rng).steps.sum()), None),
    }


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("games", nargs="*", default=["AcesUp-v0", "UpAndUp-v0", "UpAndUpStock-v0", "TrustyTwelve-v0"])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--deals", type=int, default=1000, help="for the rollout agent")
    arguments = parser.parse_args()
    use_one_core()
    rows = []
    for game in arguments.games:
        found = rates(loads_for(game), arguments.rounds, 0.1)
        batch = found.pop("batch")
        rows.append((game, *((rate / batch).show(suffix="×") for rate in found.values())))
    report("simulator", ["against the batch's steps a second", *found], rows)
    agent = RolloutAgent("AcesUp-v0", samples=4)
    evaluate(agent, "AcesUp-v0", 1)
    began = time.process_time()
    evaluate(agent, "AcesUp-v0", arguments.deals)
    seconds = (time.process_time() - began) / arguments.deals
    report("rollout-speed", ["`rollout`", "ms a game"], [("AcesUp-v0, four samples", f"{1000 * seconds:.1f}")])
