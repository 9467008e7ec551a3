"""Optuna tunes a setting on the validation deals, and stops poor runs early."""

import argparse
import tempfile

import optuna

from patience_agents import load_agent, train

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="AcesUp-v0", help="an id, or module:Id for a game of your own")
parser.add_argument("--steps", type=int, default=200_000)
args = parser.parse_args()


def objective(trial):
    def report(point):
        trial.report(point["mean_score"], point["steps"])
        return trial.should_prune()  # True ends the run here

    settings = {"learning_rate": trial.suggest_float("learning_rate", 1e-6, 1e-2, log=True)}
    with tempfile.TemporaryDirectory() as folder:
        train(args.game, folder, algo="ppo-mlp", steps=args.steps, settings=settings, callback=report, progress=False)
        last = load_agent(folder, args.game).validation[-1]
    if last["steps"] < args.steps:
        raise optuna.TrialPruned
    return last["mean_score"]


pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner)
study.optimize(objective, n_trials=8)
print(study.best_params)
