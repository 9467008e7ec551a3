"""Recognising a Stable-Baselines3 model, and working out what input it was trained on. Nothing here imports torch."""

import warnings
from typing import Any

import gymnasium as gym

from patience_agents import sb3_internals
from patience_gym import Game
from patience_gym.lowlevel import Reader, space
from patience_gym.wrappers import STYLES, Style

_ADVICE = (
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


def model_of(agent: Any) -> Any:
    """The Stable-Baselines3 model or policy that an agent is, or None."""
    model = agent.model if isinstance(agent, MasklessAgent) else agent
    is_a_model = any(base.__module__.startswith("stable_baselines3.") for base in type(model).__mro__)
    return model if is_a_model else None


def check_playable(agent: Any, game: Game, name: str) -> Any:
    """Return a model's kind of observation, its style of mask and its `VecNormalize`. Any other agent gives None.

    It raises a ValueError, which calls the model `name`, if its input in this game cannot be rebuilt.
    """
    model = model_of(agent)
    if model is None:
        return None
    observation, style = match_spaces(model, game, name)
    normaliser = sb3_internals.normaliser(model)
    if normaliser is not None and normaliser.norm_obs:
        return observation, style, normaliser

    last_seen = sb3_internals.last_observation(model)  # its file keeps this too
    if last_seen is not None:
        try:
            Reader(game, game.rule_options()).legal_moves(last_seen[style.observation_key] if style else last_seen)
        except ValueError:
            raise ValueError(
                f"{name} was trained on altered observations of {game.id}, so its score here would be wrong. "
                f"If VecNormalize altered them, {_ADVICE}"
            ) from None
    elif normaliser is None and sb3_internals.may_have_been_normalised(model):
        warnings.warn(f"{name} may have been trained under VecNormalize; if so, {_ADVICE}", stacklevel=2)
    return observation, style, None


def match_spaces(model: Any, game: Game, name: str) -> tuple[str, Style | None]:
    """The kind of observation that a model's spaces fit, and the style of `MaskInObservation` if it used that."""
    seen = model.observation_space
    style = None
    for known in STYLES.values():
        if isinstance(seen, gym.spaces.Dict) and set(seen) == {known.observation_key, known.mask_key}:
            seen = seen[known.observation_key]
            style = known
    kinds = {space(game.rules, kind).shape: kind for kind in ("default", "compact", "open")}
    moves = len(game.moves)
    if isinstance(seen, gym.spaces.Box) and seen.shape in kinds and model.action_space == gym.spaces.Discrete(moves):
        return kinds[seen.shape], style
    raise ValueError(
        f"{name} takes {model.observation_space!s:.200} and gives {model.action_space}, but {game.id} has "
        f"{moves} actions and observations of shape {' or '.join(map(str, kinds))}, bare or from MaskInObservation. "
        "To play it, pass evaluate a function of (observation, mask) that prepares its input."
    )
