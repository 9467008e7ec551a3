"""Users' own Stable-Baselines3 models: opening their files, and showing them what they were trained on."""

import copy
import json
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from patience_agents.players.sight import read_observations
from patience_gym import Game
from patience_gym.engine.observation import space
from patience_gym.wrappers import STYLES, Style

# A saved model does not name its algorithm, but each has a setting of its own. The first that fits is taken.
_SETTINGS = {
    "n_quantiles": "QRDQN",
    "exploration_fraction": "DQN",
    "n_delta": "ARS",
    "cg_max_steps": "TRPO",
    "clip_range": "PPO",
    "normalize_advantage": "A2C",
}
_NORMALISED = (
    "load its statistics too, as in MaskablePPO.load(file, VecNormalize.load(statistics, make_vec_env(env_id))), "
    "and pass that model to evaluate or compare"
)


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


class Inputs(NamedTuple):
    """What a model was trained on."""

    observation: str
    style: Style | None = None  # of the mask in the observation
    normaliser: Any = None

    def prepare(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        seen = self.style.combine(observations, masks) if self.style else observations
        return seen if self.normaliser is None else self.normaliser.normalize_obs(seen)


def model_of(agent: Any) -> Any:
    """The Stable-Baselines3 model or policy that an agent is, if any. This avoids importing torch to ask."""
    model = agent.model if isinstance(agent, MasklessAgent) else agent
    return model if any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__) else None


def with_seeded_exploration(model: Any, seed: int) -> Any:
    """DQN explores by its action space's generator, so a shallow copy gets a seeded one."""
    if not hasattr(model, "exploration_rate"):
        return model
    model = copy.copy(model)
    model.action_space = spaces.Discrete(model.action_space.n, seed=seed)
    return model


def check_playable(agent: Any, game: Game, name: str) -> Inputs | None:
    """The inputs of a Stable-Baselines3 model, or a ValueError if we cannot give them. None for other agents."""
    model = model_of(agent)
    if model is None:
        return None
    inputs = _match_spaces(model, game, name)
    normaliser, last_seen = getattr(model, "_vec_normalize_env", None), getattr(model, "_last_obs", None)
    if normaliser is not None and normaliser.norm_obs:
        return inputs._replace(normaliser=normaliser)
    if last_seen is not None:  # a model keeps its last input, in its file too
        try:
            last_seen = last_seen[inputs.style.observation_key] if inputs.style else last_seen
            read_observations(game, last_seen, game.new_tables(1, game.rule_options()))
        except ValueError:
            raise ValueError(
                f"{name} was trained on altered observations of {game.id}, so its score here would be wrong. "
                f"If VecNormalize altered them, {_NORMALISED}"
            ) from None
    elif normaliser is None and hasattr(model, "n_steps") and getattr(model, "_last_original_obs", None) is not None:
        warnings.warn(f"{name} may have been trained under VecNormalize; if so, {_NORMALISED}", stacklevel=2)
    return inputs


def _match_spaces(model: Any, game: Game, name: str) -> Inputs:
    seen, style, moves = model.observation_space, None, len(game.moves)
    for known in STYLES.values() if isinstance(seen, spaces.Dict) else ():
        if set(model.observation_space) == {known.observation_key, known.mask_key}:
            seen, style = seen[known.observation_key], known
    kinds = {space(game.rules, kind).shape: kind for kind in ("default", "compact", "open")}
    if isinstance(seen, spaces.Box) and seen.shape in kinds and model.action_space == spaces.Discrete(moves):
        return Inputs(kinds[seen.shape], style)
    raise ValueError(
        f"{name} takes {model.observation_space!s:.200} and gives {model.action_space}, but {game.id} has "
        f"{moves} actions and observations of shape {' or '.join(map(str, kinds))}, bare or from MaskInObservation. "
        "To play it, pass evaluate a function of (observation, mask) that prepares its input."
    )


def load_zip(path: Path, game: Game) -> Any:
    import sb3_contrib
    import stable_baselines3

    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read("data"))
        policy = data["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged or is not a Stable-Baselines3 model: {error}") from None
    parts = f"{policy} {data.get('rollout_buffer_class')}".lower()
    masked, names = "maskable" in parts, (name for key, name in _SETTINGS.items() if key in data)
    name = "MaskablePPO" if masked else "RecurrentPPO" if "recurrent" in parts else next(names, None)
    if name is None:
        raise ValueError(
            f"{path} is from none of MaskablePPO, RecurrentPPO, {', '.join(_SETTINGS.values())}: "
            "load it with its own class, and pass the model to evaluate or compare"
        )
    try:
        with path.open("rb") as file:
            model = (getattr(sb3_contrib, name, None) or getattr(stable_baselines3, name)).load(file, device="cpu")
    except Exception as error:  # unpickling can fail in any way
        raise ValueError(f"{path} does not open as a {name} model: {error}") from error
    _match_spaces(model, game, str(path))
    return model if masked else MasklessAgent(model)
