"""Answers each line of input with a rate. It runs on any release, so it imports only what the first one had."""

import sys
import time
from functools import partial

import workloads
from timing import Workload, rates

MAIN = {"AcesUp-v0": 6, "UpAndUp-v0": 3, "UpAndUpWinnable-v0": 20, "UpAndUpStock-v0": 20}  # deals to solve at a time
KINDS = "compact batch", "default batch", "single game", "solver", "`ppo-mlp` training"


def serve() -> None:
    from patience_agents import Budget, solve

    def solver(game: str) -> Workload:
        return lambda: (len([solve(game, deal=deal, budget=Budget(nodes=200_000)) for deal in range(MAIN[game])]), None)

    def training(game: str) -> Workload:
        import torch
        from patience_agents.training.ppo import PpoLearner

        from patience_agents.training.recipe import make_recipe

        torch.set_num_threads(1)
        return workloads.updates(PpoLearner(make_recipe(game, "ppo-mlp"), "cpu"))

    batches = partial(workloads.batch, observation="compact"), workloads.batch
    makers = dict(zip(KINDS, (*batches, workloads.single, solver, training), strict=True))
    loads: dict[str, Workload] = {}
    for line in sys.stdin:
        game, kind = line.strip().split(" ", 1)
        if kind == "cold compile":
            began = time.process_time()
            workloads.single(game)()
            print(1 / (time.process_time() - began), flush=True)
        else:
            loads[line] = loads.get(line) or makers[kind](game)
            print(rates({"": loads[line]}, 1, 0.02)[""].median, flush=True)


if __name__ == "__main__":
    serve()
