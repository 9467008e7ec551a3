"""Writes a checkpoint of each algorithm, and each kind of Stable-Baselines3 file, for `test_released.py` to open.

Run `python tests/released_training.py tests/fixtures/format-1/COMMIT/training.tar.xz` with that release on PYTHONPATH.
The large arrays start as a repeating pattern, not at random, so that the archive is small.
"""

import json
import math
import os
import pickle
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.vec_env import VecNormalize

from patience_agents import Design, Learner, MovePolicy, PlainPolicy, Tally, evaluate, load_agent, make_vec_env, train

ACES = "AcesUp-v0"
KLONDIKE = "Klondike-v0"
PPO = {"n_envs": 4, "n_steps": 8, "batch_size": 32, "avoid_loops": False}
PLANNER = {"layers": [2, 2], "games": 1, "batch_size": 16}
LAYERS = {"layers": [2, 2]}


def narrow():
    return {"policy_kwargs": {"net_arch": [2]}}


class Network(torch.nn.Linear):
    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs, outputs.mean(1)


class Wandering(Learner):
    def __init__(self, recipe, device):
        super().__init__(recipe)
        self.model = torch.nn.Linear(1, len(recipe.game.moves), bias=False)
        self.optimizer = torch.optim.SGD(self.model.parameters())

    def learn(self):
        self.model.weight.data += torch.randn_like(self.model.weight)
        self.steps += 50
        return Tally()

    @classmethod
    def player(cls, game, rule_options, weights, settings):
        return lambda observation, mask: np.where(mask, weights["model.weight"][:, 0], -np.inf).argmax()


# The games, the algorithm, the steps and the settings of each run that is stopped at its first validation.
RUNS = {
    "ppo-two-games": ([ACES, "UpAndUpStock-v0"], "ppo", 256, PPO | LAYERS),
    "ppo-hidden-cards": (KLONDIKE, "ppo", 256, PPO | LAYERS),
    "ppo-mlp": (ACES, "ppo-mlp", 256, PPO | LAYERS | {"shared_trunk": False, "relabel": False}),
    "specialist-planner": (ACES, "planner", 256, PLANNER),
    "general-planner": (ACES, "planner", 1000, PLANNER | {"features": "generic"}),
    "general-planner-hidden-cards": (KLONDIKE, "planner", 2000, PLANNER),
    "reward": (ACES, Design("reward", reward=lambda step: step.scores / 48), 256, PPO | LAYERS),
    "network": (ACES, Design("network", network=Network, observation="compact"), 256, PPO),
    "on-policy": (ACES, Design("a2c", A2C, observation="compact", arguments=narrow()), 256, {"n_envs": 4}),
    "off-policy": (ACES, Design("dqn", DQN, observation="compact", arguments=narrow()), 2048, {"buffer_size": 64}),
    "learner": (ACES, Design("wandering", Wandering), 256, {}),
}
# The game, the class and the further arguments of each policy, which is saved both in a model and alone.
POLICIES = {
    "generic": (ACES, MovePolicy, {"features": "generic"}),
    "hidden-cards": (KLONDIKE, MovePolicy, {}),
    "plain": (KLONDIKE, PlainPolicy, {}),
}


def probabilities_of(policy, game):
    observations = gym.make_vec(game, 3).reset(seed=0)[0]
    return policy.get_distribution(torch.tensor(observations)).distribution.probs.max(1).values.tolist()


def values_of(agent):
    return agent.values(gym.make_vec(ACES, 3).reset(seed=0)[0]).tolist()


def pattern(*shape):
    return (torch.arange(math.prod(shape)) * 7 % 11 / 10 - 0.45).reshape(shape)


def stop(result):
    raise KeyboardInterrupt


def write_all():
    pins = {}
    for name, (games, algo, steps, settings) in RUNS.items():
        with suppress(KeyboardInterrupt):
            train(games, name, algo=algo, steps=steps, settings=settings, validation_deals=1, callback=stop)

    _, design, steps, settings = RUNS["network"]
    train(ACES, "finished-network", algo=design, steps=steps, settings=settings, validation_deals=0)
    train(ACES, "finished-network", more_steps=64, validation_deals=0)
    pins["finished-network"] = values_of(load_agent("finished-network", ACES))

    for name, (game, policy, arguments) in POLICIES.items():
        model = MaskablePPO(policy, make_vec_env(game), policy_kwargs={"env_id": game, **LAYERS, **arguments}, seed=0)
        for parameter in model.policy.parameters():  # Untrained weights would give every move much the same chance.
            parameter.data = pattern(*parameter.shape)
        model.save(name)
        model.policy.save(f"{name}.pt")
        pins[name] = probabilities_of(model.policy, game)

    env = VecNormalize(make_vec_env(ACES, 2, seed=0, lone_moves=False))
    model = MaskablePPO("MlpPolicy", env, n_steps=32, seed=0, **narrow()).learn(64)
    model.save("normalised")
    env.save("statistics.pickle")
    pins["normalised"] = evaluate(model, ACES, 5, {"lone_moves": False}).games["score"].tolist()

    native = make_vec_env(ACES, 2, seed=0)
    native.set_attr("note", "first", indices=0)
    native.set_options([{"deal": 1}, {"deal": 2}])
    Path("native.pickle").write_bytes(pickle.dumps(native))

    Path("behaviour.json").write_text(json.dumps(pins) + "\n")
    for path in Path().glob("*/.lock"):
        path.unlink()


if __name__ == "__main__":
    archive = Path(sys.argv.pop()).resolve()  # The manifests would record it.
    with tempfile.TemporaryDirectory() as folder, patch("torch.randn", pattern):
        os.chdir(folder)
        write_all()
        shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar", owner="root", group="root")
