"""Answers each line of input with a rate. It runs on the release too, so it imports only what that has."""

import sys
from functools import partial

import workloads
from timing import Workload, rates

KINDS = "compact batch", "default batch", "single game", "greedy", "rollout", "solver", "`ppo-mlp` training"


def serve() -> None:
    from patience_agents import Budget, RolloutAgent, evaluate, solve

    def player(game: str, agent: object, deals: int) -> Workload:
        return lambda: (evaluate(agent, game, deals).deals, None)

    def solver(game: str) -> Workload:
        return lambda: (len([solve(game, deal=deal, budget=Budget(nodes=50_000)) for deal in range(6)]), None)

    def training(game: str) -> Workload:
        import torch

        from patience_agents.training.learners.ppo import MlpLearner
        from patience_agents.training.recipe import make_recipe

        torch.set_num_threads(1)
        return workloads.updates(MlpLearner(make_recipe(game, "ppo-mlp"), "cpu"))

    batches = partial(workloads.batch, observation="compact"), workloads.batch
    players = partial(player, agent="greedy", deals=1000), lambda game: player(game, RolloutAgent(game, samples=4), 10)
    makers = dict(zip(KINDS, (*batches, workloads.single, *players, solver, training), strict=True))
    loads: dict[str, Workload] = {}
    for line in sys.stdin:
        game, kind = line.strip().split(" ", 1)
        loads[line] = loads.get(line) or makers[kind](game)
        print(rates({"": loads[line]}, 1, 0.02)[""].median, flush=True)


if __name__ == "__main__":
    serve()
