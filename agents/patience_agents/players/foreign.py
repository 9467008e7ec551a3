"""Users' own Stable-Baselines3 models, opened from `.zip` files."""

import json
import zipfile
from pathlib import Path
from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

from patience_gym import Game
from patience_gym.observation import space


class MasklessAgent:
    """Gives a model that takes no masks the call that every agent has. It may still play illegal moves."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> Any:
        return self.model.predict(observation, state, episode_start, deterministic)


def load_zip(path: Path, game: Game, observation: str) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read("data"))
        policy = data["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged or is not a Stable-Baselines3 model: {error}") from None
    masked = "maskable" in policy or "Maskable" in str(data.get("rollout_buffer_class"))
    algorithm = MaskablePPO if masked else DQN if ".dqn." in policy else PPO if "clip_range" in data else A2C
    try:
        model = algorithm.load(path, device="cpu")
    except Exception as error:  # unpickling can fail in any way
        raise ValueError(f"{path} does not open as a {algorithm.__name__} model: {error}") from error
    wanted = space(game.rules, observation).shape, len(game.moves)
    found = model.observation_space.shape, int(getattr(model.action_space, "n", 0))
    if found != wanted:
        raise ValueError(f"{path} has the observation shape and action count {found}, but {game.id} has {wanted}")
    return model if masked else MasklessAgent(model)
