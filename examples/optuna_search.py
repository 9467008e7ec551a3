"""Optuna tunes a setting on the validation deals, and stops poor runs early. The argument is each run's steps."""

import sys
import tempfile

import optuna

from patience_agents import load_agent, train

GAME = "AcesUp-v0"
STEPS = int(sys.argv[1]) if sys.argv[1:] else 200_000


def objective(trial):
    def report(point):
        trial.report(point["mean_score"], point["steps"])
        return trial.should_prune()  # True ends the run here

    settings = {"learning_rate": trial.suggest_float("learning_rate", 1e-6, 1e-2, log=True)}
    with tempfile.TemporaryDirectory() as folder:
        train(GAME, folder, algo="ppo-mlp", steps=STEPS, settings=settings, callback=report, progress=False)
        last = load_agent(folder, GAME).validation[-1]
    if last["steps"] < STEPS:
        raise optuna.TrialPruned
    return last["mean_score"]


pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner)
study.optimize(objective, n_trials=8)
print(study.best_params)
