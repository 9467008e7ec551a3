"""What a release did, in a form that later ones are held to.

`python tests/released.py FOLDER`, with the release on PYTHONPATH, writes the fixtures.
"""

import hashlib
import json
import pickle
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import patience_agents
from patience_agents import Budget, evaluate, make_vec_env, solve_many

IDS = ("AcesUp-v0", "UpAndUp-v0", "UpAndUpWinnable-v0", "UpAndUpStock-v0")
CASES = {
    **{env_id: (env_id, {}) for env_id in IDS},
    "narrow": ("AcesUp-v0", {"lone_moves": False, "forced_discards": True}),
    "few cards": ("UpAndUpWinnable-v0", {"cards": 23}),
}


def digest(*parts):
    return hashlib.sha256(repr([np.asarray(part).tolist() for part in parts]).encode()).hexdigest()[:16]


def play_on(env, steps=60):
    """Plays a fixed policy on a game or a batch, through resets, and digests all that comes back."""
    seen = []
    for step in range(steps):
        masks = getattr(env, "unwrapped", env).action_masks()
        actions = np.argmax(masks * ((np.arange(masks.shape[-1]) * 7 + step * 5) % 11 + 1), axis=-1)
        result = env.step(actions)
        seen += [masks, *result[:-1]]
        if masks.ndim == 1 and (result[2] or result[3]):
            seen.append(env.reset()[0])
    return digest(*seen)


def interfaces(env_id, options):
    made = {
        "single": gym.make(f"patience_gym:{env_id}", **options),
        "batch": gym.make_vec(f"patience_gym:{env_id}", 3, observation="compact", **options),
        "native": make_vec_env(env_id, 2, seed=3, observation="compact", **options),
    }
    made["single"].reset(seed=1)
    made["batch"].reset(seed=2)
    made["native"].reset()
    return made


def behaviour(env_id, options):
    pins = {name: play_on(env, 300) for name, env in interfaces(env_id, options).items()}
    pins["actions"] = digest(gym.make(env_id).unwrapped.action_names)
    for agent in ("random", "greedy", *(() if options else ("ppo", "ppo-mlp", "planner"))):
        player = agent
        if agent not in ("random", "greedy"):  # as a run folder, it plays as it was trained
            folder = Path(patience_agents.__file__).parent / "weights" / env_id / agent
            player = folder / "former" if (folder / "former").is_dir() else folder  # the release has no former_agent
        moves = evaluate(player, env_id, 20 if agent == "planner" else 300, options, keep_moves=True).moves
        pins[agent] = digest(*map(list, moves))
    solutions = solve_many(env_id, deals=range(10), env_options=options, budget=Budget(nodes=100_000), workers=1)
    pins["solver"] = digest(*(solution.moves for solution in solutions))
    return pins


def stored(env_id):
    """Pickles from the middle of a game, each with the digest of how it went on."""
    made = interfaces(env_id, {})
    for env in made.values():
        play_on(env, 4)
    state = pickle.dumps(made["single"].unwrapped.save_state())
    return {"state": (state, play_on(pickle.loads(pickle.dumps(made["single"])), 3))} | {
        name: (pickle.dumps(env), play_on(env)) for name, env in made.items()
    }


if __name__ == "__main__":
    import gzip

    folder = Path(sys.argv[1])
    pins = {name: behaviour(*case) for name, case in CASES.items()}
    (folder / "behaviour.json").write_text(json.dumps(pins, indent=1) + "\n")
    (folder / "games.pickle.gz").write_bytes(gzip.compress(pickle.dumps({game: stored(game) for game in IDS}), mtime=0))
