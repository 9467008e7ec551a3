"""From the agents and settings that a study is given to its trials. Bad input fails here, before any work."""

import difflib
import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from patience_agents.evaluation.evaluate import trained
from patience_agents.experiments.begun import Begun
from patience_agents.experiments.plan import Trial
from patience_agents.loading import adjustable_settings, load_agent, resolve_agent
from patience_agents.players.adapter import adapt, check_playable
from patience_agents.players.names import BASELINES, is_attribute, parse_agent_name
from patience_agents.storage.migrations import unstated_settings
from patience_agents.training.design import Design
from patience_agents.training.recipe import make_recipe
from patience_gym.lowlevel import GameConfig

# The settings that change how an agent plays, with no training.
_PLAYING_SETTINGS = "samples", "effort", "beam", "held_discards"


def ready_settings(agent: Any, config: GameConfig) -> dict[str, Any]:
    """The settings that an agent takes with no training. Only one that we load by its name or path takes any."""
    return adjustable_settings(agent, config) if _is_loaded_by_name(agent) else {}


def refuse_unused(settings: Mapping[str, Any], taken: Iterable[Collection[str]]) -> None:
    """`taken` has the settings of each agent in a study."""
    known = dict.fromkeys(name for own in taken for name in own)
    if settings and not known:
        raise ValueError(f"no agent here takes {', '.join(settings)}: no agent is being trained, and none has settings")
    for name in settings:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
            raise ValueError(f"no agent here takes the setting {name!r:.60}{hint}: they take {', '.join(known)}")


def training_trials(
    config: GameConfig,
    name: str,
    algo: str | Design,
    seeds: Iterable[int],
    steps: int | None,
    settings: Mapping[str, Any],
    begun: Begun,
) -> list[Trial]:
    earlier = next((stored for stored in begun.trials(name, config) if "algo" in stored), None)
    scored = begun.scored_as(config).only("avoid_loops")
    recipes = [make_recipe(config, algo, steps, seed, settings=settings, earlier=earlier) for seed in seeds]
    return [Trial(scored, name, recipe, seed=recipe.seed) for recipe in recipes]


def ready_trial(
    config: GameConfig, name: str, agent: Any, settings: Mapping[str, Any], begun: Begun, allow_pickle: bool = False
) -> Trial:
    """The trial of an agent that needs no training, with those of the settings that it has."""
    config = begun.scored_as(config)
    if not _is_loaded_by_name(agent):
        return _users_trial(config.only("avoid_loops", "observation"), name, agent, settings, allow_pickle)
    agent = os.fspath(agent)
    config = config.only("avoid_loops")
    path = None if agent in BASELINES else parse_agent_name(agent, config.game).weights
    digest = hashlib.sha256(path.read_bytes()).hexdigest() if path and path.is_file() else None

    usual = adjustable_settings(agent, config)
    stated = usual
    if stored := begun.trials(name, config):
        same_weights = next((trial for trial in stored if trial.get("weights") == digest), stored[0])
        stated = {setting: value for setting, value in same_weights.items() if setting != "weights"}
        earlier = unstated_settings(agent) | stated
        usual = {setting: earlier.get(setting, value) for setting, value in usual.items()}
    changes = {setting: value for setting, value in settings.items() if usual.get(setting, value) != value}

    player = load_agent(agent, config, allow_pickle=allow_pickle, settings=usual | changes)
    check_playable(player, config.game, name)
    return Trial(config, name, player=player, weights=digest, source=path, settings=stated | changes)


def _users_trial(config: GameConfig, name: str, agent: Any, settings: Mapping[str, Any], allow_pickle: bool) -> Trial:
    player = resolve_agent(agent, config, allow_pickle=allow_pickle)
    adapt(player, config, 1)  # refuses what could never be played
    own = trained(player, "settings") or {}
    for setting, value in settings.items():
        if setting in _PLAYING_SETTINGS and own.get(setting, value) != value:
            raise ValueError(
                f"{setting}={value} cannot reach {name}, which is already made with {setting}={own[setting]}: "
                "give its name or folder alone, or pass the setting to load_agent"
            )
    return Trial(config, name, player=player, is_users=True)


def _is_loaded_by_name(agent: Any) -> bool:
    return isinstance(agent, str | os.PathLike) and not is_attribute(agent)
