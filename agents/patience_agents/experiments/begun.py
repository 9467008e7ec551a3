"""What a study's files say of how it began. Resuming takes from here whatever the caller does not give again."""

import re
from collections.abc import Mapping
from typing import Any

from patience_agents.experiments.plan import AVOIDING_LOOPS, played_on
from patience_agents.storage.migrations import upgrade_trial_key
from patience_gym.lowlevel import GameConfig


class Begun:
    """Without a request, the study is a new one."""

    def __init__(self, request: Mapping[str, Any] | None = None) -> None:
        self.request = request or {}
        # Each agent's stored trials, one for each seed, and the key that they share but for the seed.
        self._trials: dict[str, list[dict[str, Any]]] = {}
        self._stored_keys: dict[str, str] = {}
        for stored_key, trial in self.request.get("trials", {}).items():
            key = upgrade_trial_key(_without_seed(stored_key))
            self._trials.setdefault(key, []).append(trial)
            self._stored_keys[key] = _without_seed(stored_key)
        self._avoids_loops = not self._trials or any(key.endswith(AVOIDING_LOOPS) for key in self._trials)

    @property
    def first_deal(self) -> int | None:
        return int(self.request["deals"].partition(":")[0]) if "deals" in self.request else None

    @property
    def began_in_0_1(self) -> bool:
        return bool(self.request) and "masks reference" not in self.request

    def scored_as(self, config: GameConfig) -> GameConfig:
        """The game that agents are scored on, with `avoid_loops` stated."""
        return config.with_options(avoid_loops=config.given.get("avoid_loops", self._avoids_loops))

    def trials(self, name: str, config: GameConfig) -> list[dict[str, Any]]:
        """What is stored for each of an agent's seeds."""
        return self._trials.get(self._key(name, config), [])

    def stored_name(self, name: str, config: GameConfig) -> str:
        """An agent's files go by its name, which in a sweep may hold a setting that has since been renamed."""
        key = self._key(name, config)
        if self._stored_keys.get(key, key) == key:
            return name
        return self._stored_keys[key].removesuffix(played_on(self.scored_as(config)))

    def _key(self, name: str, config: GameConfig) -> str:
        return upgrade_trial_key(_without_seed(name + played_on(self.scored_as(config))))


def _without_seed(key: str) -> str:
    return re.sub(r" \(seed \d+\) on ", " on ", key)
