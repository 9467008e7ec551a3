"""What the latest release stored and did, beyond `released.py`.

`python tests/released_files.py FOLDER`, with the release on PYTHONPATH, writes the fixtures beside `program.py`.
"""

import gzip
import json
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from patience_agents import Budget, MovePolicy, benchmark, evaluate, make_vec_env, solve_many, train
from patience_gym import GAMES, Position
from released import digest, interfaces, play_on

RELATIVES = list(GAMES)[4:10]
GAME, ENDGAME = "LowToGaps-v0", Position(["AC 2D", "AD KH", "AH AS 3S", ""])
SOLVE = ["solve", GAME, "--deals", "3", "--nodes", "2000", "--workers", "1", "--out", "solve"]


def behaviour(env_id):
    pins = {name: play_on(env, 150) for name, env in interfaces(env_id, {"avoid_loops": True}).items()}
    for agent, deals in (("greedy", 100), ("ppo", 50), ("rollout", 1)):
        pins[agent] = digest(*map(list, evaluate(agent, env_id, deals, keep_moves=True).moves))
    return pins


def verdicts(env_id):
    solutions = solve_many(env_id, deals=range(10), budget=Budget(nodes=50_000), workers=1)
    return [[found.status, found.best_score, found.ceiling] for found in solutions]


def study(program, **more):
    agents = {"mine": program["first_move"], "trained": "ppo-mlp"}
    plan = {"deals": 20, "steps": 64, "settings": {"layers": [2, 2]}, "bound": True, "budget": Budget(500)}
    options = {"avoid_loops": True, "starts": [ENDGAME, 2**32]}
    return benchmark(GAME, agents=agents, env_options=options, out="study", workers=1, progress=False, **plan, **more)


def fine_tune(**more):
    return train("AcesUp-v0", "fine-tuned", start_from="ppo", steps=64, validation_deals=0, progress=False, **more)


def moves_of(model):
    seen = gym.make_vec("AcesUp-v0", 30).reset(seed=0)[0]
    return model.predict(seen, deterministic=True)[0].tolist()


if __name__ == "__main__":
    import torch
    from sb3_contrib import MaskablePPO

    from patience_agents.commands.main import app

    os.chdir(sys.argv.pop())  # which manifests would otherwise record
    Path("output.txt").write_bytes(
        subprocess.run([sys.executable, "program.py"], capture_output=True, check=True).stdout
    )
    study(runpy.run_path("program.py"))
    app(SOLVE, standalone_mode=False)
    (fine_tune() / "checkpoint.safetensors").unlink()
    ignored = {"env_id": "AcesUp-v0", "layers": (2, 2), "net_arch": [9], "activation_fn": torch.nn.Tanh}
    model = MaskablePPO(MovePolicy, make_vec_env("AcesUp-v0"), policy_kwargs=ignored, seed=0)
    model.save("model.zip")
    model.policy.save("policy.pt")
    envs = gym.make_vec("SweetSixteen-v0", 3, avoid_loops=True, starts=np.arange(9))
    envs.reset(seed=0), play_on(envs, 5)
    pickles = {"batch": pickle.dumps(envs), "states": pickle.dumps(envs.unwrapped.states)}
    Path("games.pickle.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))
    pins = {"model": moves_of(model), "scores": envs.unwrapped.states.scores.tolist(), "batch": play_on(envs)}
    Path("behaviour.json").write_text(json.dumps(pins | {game: behaviour(game) for game in RELATIVES}, indent=1) + "\n")
    Path("verdicts.json").write_text(json.dumps({game: verdicts(game) for game in RELATIVES}) + "\n")
    for pattern in ("**/.lock", "study/report.html", "study/chart.png"):  # large, or of no use
        for path in Path().glob(pattern):
            path.unlink()
