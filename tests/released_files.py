"""Writes one of each kind of file that users store, for `test_released.py` to open with later code.

Run `python tests/released_files.py tests/fixtures/format-1/COMMIT` with that release on PYTHONPATH.
"""

import gzip
import hashlib
import json
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np

from patience_agents import Budget, benchmark, compare, evaluate, make_vec_env, record_dataset, sweep, train

STOCK = "UpAndUpStock-v0"
KLONDIKE = "Klondike-v0"
DATASET = "patience/greedy-v0"
SOLVE = ["solve", KLONDIKE, "--deals", "3", "--nodes", "2000", "--workers", "1", "--out", "solve"]
SMALL_PPO = {"layers": [2, 2], "n_envs": 4, "n_steps": 8, "batch_size": 32}
SMALL_PLANNER = {"layers": [2, 2], "games": 4, "batch_size": 16}
QUIETLY = {"workers": 1, "progress": False}
EXPERIMENT = """games = ["UpAndUpStock-v0"]
agents = ["greedy", "planner"]
deals = 5
steps = 64

[settings]
layers = [2, 2]
games = 4
batch_size = 16
outcome_weights = [[1, 0, 0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 1, 1]]
"""

# The game and the arguments of `train`, by folder.
RUNS = {
    "ppo-run": (STOCK, {"settings": SMALL_PPO}),
    "planner-run": (STOCK, {"algo": "planner", "settings": SMALL_PLANNER | {"outcome_weights": [1.0] * 8}}),
}
UNFINISHED_RUNS = {
    "unfinished-run": (STOCK, {"settings": SMALL_PPO}),
    "unfinished-run-avoiding-loops": (STOCK, {"settings": SMALL_PPO, "env_options": {"avoid_loops": True}}),
    "unfinished-run-extended": (KLONDIKE, {"algo": "ppo-mlp", "settings": SMALL_PPO}),
}


def first_move(view):
    return view.moves[0]


# The games and the arguments of `benchmark`, by folder.
STUDIES = {
    "study": (
        STOCK,
        {
            "agents": {"random": "random", "mine": first_move, "ppo": "ppo"},
            "steps": 64,
            "settings": SMALL_PPO,
            "bound": True,
            "budget": Budget(500),
        },
    ),
    "study-avoiding-loops": ([STOCK, KLONDIKE], {"agents": "random,greedy", "env_options": {"avoid_loops": True}}),
    "pretrained-study": (STOCK, {"agents": "ppo,planner", "pretrained": True}),
}


def run_study(name, **more):
    games, arguments = STUDIES[name]
    return benchmark(games, deals=20, out=name, **QUIETLY, **arguments | more)


def digest(*parts):
    return hashlib.sha256(repr([np.asarray(part).tolist() for part in parts]).encode()).hexdigest()[:16]


def fixed_choice(masks, step):
    preferences = (np.arange(masks.shape[-1]) * 7 + step * 5) % 11 + 1
    return np.argmax(masks * preferences, axis=-1)


def play_on(env, steps=60, actions=None):
    """Plays a game or a batch through resets, by a fixed policy or by the given actions.

    Returns the actions and a digest of all that came back. That includes the masks only if they chose the actions.
    """
    played = []
    seen = []
    for step in range(steps):
        masks = getattr(env, "unwrapped", env).action_masks()
        if actions is None:
            seen.append(masks)
        chosen = fixed_choice(masks, step) if actions is None else np.array(actions[step])
        played.append(chosen.tolist())
        result = env.step(chosen)
        seen += result[:-1]
        if masks.ndim == 1 and (result[2] or result[3]):
            seen.append(env.reset()[0])
    return played, digest(*seen)


def pickled_games(env_id, avoid_loops):
    """Pickles from the middle of a game, each with what a later release must find in it."""
    single = gym.make(env_id, avoid_loops=avoid_loops)
    batch = gym.make_vec(env_id, 3, avoid_loops=avoid_loops)
    native = make_vec_env(env_id, 2, seed=3, avoid_loops=avoid_loops)
    single.reset(seed=1)
    batch.reset(seed=2)
    native.reset()
    stored = {}
    for name, env in {"single": single, "batch": batch, "native": native}.items():
        play_on(env, 12)
        content = pickle.dumps(env)
        actions, with_masks = play_on(pickle.loads(content))
        _, without_masks = play_on(pickle.loads(content), actions=actions)
        stored[name] = {"pickle": content, "actions": actions, "with masks": with_masks, "without": without_masks}
    stored["state"] = {
        "pickle": pickle.dumps(single.unwrapped.save_state()),
        "position": repr(single.unwrapped.position),
    }
    states = batch.unwrapped.states
    stored["states"] = {"pickle": pickle.dumps(states), "positions": repr(states.positions)}
    return stored


def moves_of(model):
    observations = gym.make_vec("AcesUp-v0", 30).reset(seed=0)[0]
    return model.predict(observations, deterministic=True)[0].tolist()


def stop_midway(point):
    if point["steps"] >= 96:
        raise KeyboardInterrupt


def write_all():
    from sb3_contrib import MaskablePPO

    from patience_agents import MovePolicy, PlainPolicy
    from patience_agents.cli.main import app

    pins = {}
    for name, (env_id, arguments) in RUNS.items():
        train(env_id, name, steps=64, validation_deals=0, progress=False, **arguments)
        pins[name] = evaluate(name, env_id, 10, {"avoid_loops": False}).games["score"].tolist()
    for name, (env_id, arguments) in UNFINISHED_RUNS.items():
        with suppress(KeyboardInterrupt):
            train(env_id, name, steps=256, validation_deals=2, callback=stop_midway, progress=False, **arguments)

    for name in STUDIES:
        run_study(name)
    Path("experiment.toml").write_text(EXPERIMENT)
    sweep("experiment.toml", "sweep", **QUIETLY)
    compare({"random": "random", "greedy": "greedy"}, KLONDIKE, 5).save("comparison")
    app(SOLVE, standalone_mode=False)

    for name, policy in {"move-policy.zip": MovePolicy, "plain-policy.zip": PlainPolicy}.items():
        arguments = {"env_id": "AcesUp-v0", "layers": (2, 2)}
        model = MaskablePPO(policy, make_vec_env("AcesUp-v0"), policy_kwargs=arguments, seed=0)
        model.save(name)
        pins[name] = moves_of(model)

    os.environ["MINARI_DATASETS_PATH"] = str(Path("minari").resolve())
    record_dataset("greedy", "AcesUp-v0", DATASET, 2, {"observation": "compact"})

    games = {(env_id, avoid): pickled_games(env_id, avoid) for env_id in (STOCK, KLONDIKE) for avoid in (False, True)}
    Path("games.pickle.gz").write_bytes(gzip.compress(pickle.dumps(games), mtime=0))
    Path("behaviour.json").write_text(json.dumps(pins) + "\n")

    for pattern in ("**/.lock", "*/report.html", "*/chart.png"):  # large, or of no use
        for path in Path().glob(pattern):
            path.unlink()


if __name__ == "__main__":
    folder = Path(sys.argv.pop())  # manifests would record it
    folder.mkdir()
    os.chdir(folder)
    write_all()
