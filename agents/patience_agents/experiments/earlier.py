"""What a study's manifest says of how it began. Resuming takes from it whatever the caller does not give again."""

import re
from collections.abc import Mapping
from typing import Any

from patience_agents.experiments.trials import AVOIDING_LOOPS, played_on
from patience_agents.storage.migrations import upgrade_trial_key
from patience_gym.lowlevel import GameConfig


class EarlierStudy:
    """The stored request of a study. For a new study it is empty."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self.request = request
        self.trials: Mapping[str, Any] = request.get("trials", {})
        # Version 0.1.0 never gave `avoid_loops` to the greedy that plays only for the paired differences.
        self.began_in_0_1 = bool(request) and "masks reference" not in request
        self._avoids_loops = not self.trials or any(key.endswith(AVOIDING_LOOPS) for key in self.trials)
        self._keys_by_agent: dict[str, list[str]] = {}
        for key in self.trials:
            self._keys_by_agent.setdefault(upgrade_trial_key(_without_seed(key)), []).append(key)

    def scored_as(self, config: GameConfig) -> GameConfig:
        """The game that agents are scored on, with `avoid_loops` stated."""
        return config.with_options(avoid_loops=config.given.get("avoid_loops", self._avoids_loops))

    def trials_of(self, name: str, config: GameConfig) -> list[dict[str, Any]]:
        """What is stored for each of an agent's seeds."""
        return [self.trials[key] for key in self._keys(name, config)]

    def stored_name(self, name: str, config: GameConfig) -> str:
        """The name that an agent's files go by. In a sweep it may hold a setting that has since been renamed."""
        for key in self._keys(name, config):
            if upgrade_trial_key(key) != key:
                return _without_seed(key).removesuffix(played_on(self.scored_as(config)))
        return name

    def _keys(self, name: str, config: GameConfig) -> list[str]:
        key = name + played_on(self.scored_as(config))
        return self._keys_by_agent.get(upgrade_trial_key(_without_seed(key)), [])


def _without_seed(key: str) -> str:
    return re.sub(r" \(seed \d+\) on ", " on ", key)
