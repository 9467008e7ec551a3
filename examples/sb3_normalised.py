"""MaskablePPO under VecNormalize, saved and loaded again."""

import argparse
import tempfile
from functools import partial

from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from patience_agents import Player, compare, make_vec_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="AcesUp-v0", help="an id, or module:Id for a game of your own")
parser.add_argument("--steps", type=int, default=300_000)
args = parser.parse_args()

envs = VecNormalize(make_vec_env(args.game, 128, seed=0), gamma=0.98)
settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 2, "learning_rate": 1e-3, "gamma": 0.98}
model = MaskablePPO("MlpPolicy", envs, seed=0, device="cpu", **settings).learn(args.steps)

with tempfile.TemporaryDirectory() as folder:
    model.save(f"{folder}/model")
    envs.save(f"{folder}/statistics")
    # A live model brings its statistics along. One from a file needs to be given them.
    loaded = MaskablePPO.load(f"{folder}/model", device="cpu")
    saved = Player(loaded, vec_wrappers=[partial(VecNormalize.load, f"{folder}/statistics")])
    result = compare({"mine": model, "saved": saved, "random": "random", "greedy": "greedy"}, args.game, 1000)
print(result)
